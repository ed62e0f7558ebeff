import type { LearningArena } from "../kernels/backends.js";
import { roundUp } from "../kernels/kernels.js";
import type { Network } from "./network.js";

/** Backpropagation through a network, from a gradient at its outputs to one over its parameters. */
export class Backward {
  /** The gradient at the outputs, laid out like them. The caller fills it before `accumulate`. */
  readonly outputGradient: Float32Array;
  /** For each layer, the address of the gradient at its output, and of its transposed weights. */
  private readonly deltas: readonly number[];
  private readonly transposed: readonly number[];
  private readonly zeros: number;
  private readonly one: number;
  private readonly throughActivation: (gradients: number, outputs: number, count: number) => void;

  constructor(
    private readonly arena: LearningArena,
    private readonly network: Network,
  ) {
    const { layers, capacity, shape } = network;
    const floats = (length: number): Float32Array => arena.allocate(Float32Array, length);
    const deltas = layers.map((layer) => floats(capacity * layer.stride));
    this.outputGradient = deltas[layers.length - 1];
    this.deltas = deltas.map((delta) => delta.byteOffset);
    this.transposed = layers.map(
      (layer, index) => floats(index && roundUp(layer.outputs) * layer.inputStride).byteOffset,
    );
    this.zeros = floats(Math.max(...layers.map((layer) => layer.stride))).byteOffset;
    this.one = floats(1).fill(1).byteOffset;
    this.throughActivation = shape.activation === "tanh" ? arena.kernels.tanhBackward : arena.kernels.reluBackward;
  }

  /** Call after the weights have changed. */
  refresh(): void {
    const { layers } = this.network;
    for (let index = 1; index < layers.length; index++) {
      const { weights, stride, inputs, inputStride, outputs } = layers[index];
      this.arena.kernels.transpose(this.transposed[index], inputStride, weights, stride, inputs, outputs);
    }
  }

  /**
   * Adds the gradient of the last forward pass to the one at `gradient`, which is laid out like the parameters.
   *
   *   ∇weights += inputᵀ · delta      ∇bias += Σ rows delta      earlier delta = (delta · weightsᵀ) ⊙ activation′
   */
  accumulate(rows: number, gradient: number): void {
    const { kernels } = this.arena;
    const { layers, shape, hot } = this.network;
    for (let index = layers.length - 1; index >= 0; index--) {
      const { input, inputStride, stride, numbers, outputs, weightsAt, biasAt } = layers[index];
      const delta = this.deltas[index];
      const weights = gradient + 4 * weightsAt;
      const bias = gradient + 4 * biasAt;
      kernels.multiply(weights, stride, weights, stride, input, 1, inputStride, delta, stride, numbers, rows, outputs);
      if (shape.bias) kernels.multiply(bias, 0, bias, 0, this.one, 0, 0, delta, stride, 1, rows, outputs);
      if (index > 0) {
        const earlier = this.deltas[index - 1];
        const transposed = this.transposed[index];
        kernels.multiply(
          earlier,
          inputStride,
          this.zeros,
          0,
          delta,
          stride,
          1,
          transposed,
          inputStride,
          rows,
          outputs,
          numbers,
        );
        this.throughActivation(earlier, input, rows * inputStride);
      } else if (shape.choices > 0) {
        kernels.addHotRows(delta, weights, stride, hot.byteOffset, shape.choices, rows, 1);
      }
    }
  }
}
