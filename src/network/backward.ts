import { constantMatrix } from "../kernels/arena.js";
import { ACTIVATION_CODES, type GradientTarget } from "../kernels/kernels.js";
import type { LearningArena } from "../kernels/learning-arena.js";
import { type Matrix, roundUp, strideOf } from "../kernels/matrix.js";
import type { Activations, Batch } from "./layer.js";
import { operationsOf } from "./layers/index.js";
import type { Network } from "./network.js";
import type { BackwardContext, BackwardPass, CopyWeights } from "./operations.js";
import { matrixOf, type Parameter } from "./parameters.js";

/** Backpropagation through a network, from the gradient at its output to the gradient of its parameters. */
export class Backward implements BackwardContext {
  readonly gradients: Map<Activations, Activations>;
  /** Laid out like the network's output. The caller fills it before `run`. */
  readonly outputGradient: Activations;
  /** From the last layer to the first. */
  private readonly passes: BackwardPass[];
  /** For each input that a layer has asked for, the batch that its gradient was last written for. */
  private readonly written: Map<Activations, { batch?: Batch }>;
  private readonly updates: (() => void)[] = [];

  /**
   * `transposes` holds transposed weights by name. The first thread fills it in, and other threads share it. If the network
   * reads another's activations, pass that one's `upstream`, and run it after this one.
   */
  constructor(
    readonly arena: LearningArena,
    readonly network: Network,
    private readonly transposes: Record<string, Matrix>,
    upstream?: Backward,
  ) {
    const { layers } = network;
    this.gradients = upstream?.gradients ?? new Map();
    this.written = upstream?.written ?? new Map();
    this.passes = layers.flatMap((layer) => operationsOf(layer).backward?.(layer, this) ?? []).reverse();
    this.outputGradient = this.gradients.get(layers[layers.length - 1].output) as Activations;
  }

  /** Adds to `gradient`, which is laid out like the weights. The network's last forward pass must have been on `batch`. */
  run(batch: Batch, gradient: Float32Array): void {
    for (const pass of this.passes) pass(batch, gradient);
  }

  /** Call after the weights have changed. */
  updateTransposes(): void {
    for (const update of this.updates) update();
  }

  allocateGradient(activations: Activations): Activations {
    const values = this.arena.allocate(
      Float32Array,
      this.network.capacity * activations.rowsPerSample * activations.stride,
    );
    const gradient = { ...activations, address: values.byteOffset, values };
    this.gradients.set(activations, gradient);
    return gradient;
  }

  gradientAt(input: Activations): ((batch: Batch) => GradientTarget) | undefined {
    const gradient = this.gradients.get(input);
    if (!gradient) return undefined;
    // Layers ask in their forward order, so the first to ask is the last to run.
    const activation = this.written.has(input) ? ACTIVATION_CODES.none : input.activation;
    const written = this.written.get(input) ?? {};
    this.written.set(input, written);
    const adding = { gradient, start: gradient, outputs: input, activation };
    const writing = { ...adding, start: constantMatrix(this.arena, input.columns, 0) };
    return (batch) => {
      if (written.batch === batch) return adding;
      written.batch = batch;
      return writing;
    };
  }

  transposeOf(weight: Parameter): Matrix {
    const [columns, rows = 1] = weight.shape;
    return this.copyOf(weight, rows, columns, strideOf(columns), (to, from) => this.arena.kernels.transpose(to, from));
  }

  copyOf(weight: Parameter, rows: number, columns: number, stride: number, update: CopyWeights): Matrix {
    const { arena, network, transposes } = this;
    transposes[weight.name] ??= {
      address: arena.allocate(Float32Array, roundUp(rows) * stride).byteOffset,
      columns,
      stride,
    };
    this.updates.push(() => update(transposes[weight.name], matrixOf(weight, network.weights)));
    return transposes[weight.name];
  }
}
