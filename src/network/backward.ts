import type { LearningArena } from "../kernels/backends.js";
import { roundUp, ZEROS } from "../kernels/kernels.js";
import type { Network } from "./network.js";
import { type LayerShape, layersOf, type NetworkShape } from "./shape.js";

/** Each layer's weights, transposed for the backward pass. All threads read one copy. */
export class Transposes {
  /** The first layer needs none, as no gradient flows on to the observation. */
  readonly addresses: readonly number[];
  private readonly layers: readonly LayerShape[];

  constructor(
    private readonly arena: LearningArena,
    shape: NetworkShape,
    private readonly parameters: Float32Array,
  ) {
    this.layers = layersOf(shape);
    this.addresses = this.layers.map(
      ({ outputs }, index) =>
        index && arena.allocate(Float32Array, roundUp(outputs) * this.layers[index - 1].stride).byteOffset,
    );
  }

  /** Call after the weights have changed. */
  refresh(): void {
    const { layers, addresses, parameters } = this;
    for (let index = 1; index < layers.length; index++) {
      const { weightsAt, stride, inputs, outputs } = layers[index];
      this.arena.kernels.transpose(
        addresses[index],
        layers[index - 1].stride,
        parameters.byteOffset + 4 * weightsAt,
        stride,
        inputs,
        outputs,
      );
    }
  }
}

/** Backpropagation through a network, from a gradient at its outputs to one over its parameters. */
export class Backward {
  /** The gradient at the outputs, laid out like them. The caller fills it before `accumulate`. */
  readonly outputGradient: Float32Array;
  /** For each layer, the address of the gradient at its output. */
  private readonly deltas: readonly number[];
  private readonly one: number;
  private readonly throughActivation: (gradients: number, outputs: number, count: number) => void;

  constructor(
    private readonly arena: LearningArena,
    private readonly network: Network,
    private readonly transposes: Transposes,
  ) {
    const { layers, capacity, shape } = network;
    const deltas = layers.map((layer) => arena.allocate(Float32Array, capacity * layer.stride));
    this.outputGradient = deltas[layers.length - 1];
    this.deltas = deltas.map((delta) => delta.byteOffset);
    this.one = arena.allocate(Float32Array, 1).fill(1).byteOffset;
    this.throughActivation = shape.activation === "tanh" ? arena.kernels.tanhBackward : arena.kernels.reluBackward;
  }

  /**
   * Adds the gradient of the last forward pass to the one at `gradient`, which is laid out like the parameters.
   *
   *   ∇weights += inputᵀ · delta      ∇bias += Σ rows delta      earlier delta = (delta · weightsᵀ) ⊙ activation′
   */
  accumulate(rows: number, gradient: number): void {
    const { multiply, addHotRows } = this.arena.kernels;
    const { layers, shape, hot } = this.network;
    for (let index = layers.length - 1; index >= 0; index--) {
      const { input, inputStride, stride, numbers, outputs, weightsAt, biasAt } = layers[index];
      const delta = this.deltas[index];
      const weights = gradient + 4 * weightsAt;
      const bias = gradient + 4 * biasAt;
      multiply(weights, stride, weights, stride, input, 1, inputStride, delta, stride, numbers, rows, outputs);
      if (shape.bias) multiply(bias, 0, bias, 0, this.one, 0, 0, delta, stride, 1, rows, outputs);
      if (index > 0) {
        const earlier = this.deltas[index - 1];
        const transposed = this.transposes.addresses[index];
        multiply(earlier, inputStride, ZEROS, 0, delta, stride, 1, transposed, inputStride, rows, outputs, numbers);
        this.throughActivation(earlier, input, rows * inputStride);
      } else if (shape.choices > 0) {
        addHotRows(delta, weights, stride, hot.byteOffset, shape.choices, rows, 1);
      }
    }
  }
}
