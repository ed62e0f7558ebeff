import type { LearningArena } from "../kernels/learning-arena.js";
import { type Matrix, roundUp, strideOf } from "../kernels/matrix.js";
import type { Activations, Batch } from "./layer.js";
import { operationsOf } from "./layers/index.js";
import type { Network } from "./network.js";
import type { BackwardContext, BackwardPass } from "./operations.js";
import { matrixOf, type Parameter } from "./parameters.js";

/** Backpropagation through a network, from the gradient at its output to the gradient of its parameters. */
export class Backward implements BackwardContext {
  readonly gradients = new Map<Activations, Activations>();
  /** Laid out like the network's output. The caller fills it before `run`. */
  readonly outputGradient: Activations;
  /** From the last layer to the first. */
  private readonly passes: BackwardPass[];

  /** `transposes` holds transposed weights by name. The first thread fills it in, and other threads share it. */
  constructor(
    readonly arena: LearningArena,
    readonly network: Network,
    private readonly transposes: Record<string, Matrix>,
  ) {
    const { layers } = network;
    this.passes = layers.flatMap((layer) => operationsOf(layer).backward?.(layer, this) ?? []).reverse();
    this.outputGradient = this.gradients.get(layers[layers.length - 1].output) as Activations;
  }

  /** Adds to `gradient`, which is laid out like the weights. The network's last forward pass must have been on `batch`. */
  run(batch: Batch, gradient: Float32Array): void {
    for (const pass of this.passes) pass(batch, gradient);
  }

  /** Call after the weights have changed. */
  updateTransposes(): void {
    const { parameters, weights } = this.network;
    for (const parameter of parameters) {
      const transposed = this.transposes[parameter.name];
      if (transposed) this.arena.kernels.transpose(transposed, matrixOf(parameter, weights));
    }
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

  transposeOf({ name, shape: [columns, rows = 1] }: Parameter): Matrix {
    const stride = strideOf(columns);
    this.transposes[name] ??= {
      address: this.arena.allocate(Float32Array, roundUp(rows) * stride).byteOffset,
      columns,
      stride,
    };
    return this.transposes[name];
  }
}
