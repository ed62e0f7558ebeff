import type { LearningArena } from "../kernels/backends.js";
import { roundUp, ZEROS } from "../kernels/kernels.js";
import type { Network } from "./network.js";
import type { Recurrence } from "./recurrence.js";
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
      ({ outputs, inputStride }, index) =>
        index && arena.allocate(Float32Array, roundUp(outputs) * inputStride).byteOffset,
    );
  }

  /** Call after the weights have changed. */
  refresh(): void {
    const { layers, addresses, parameters } = this;
    for (let index = 1; index < layers.length; index++) {
      const { weightsAt, inputStride, stride, inputs, outputs } = layers[index];
      this.arena.kernels.transpose(
        addresses[index],
        inputStride,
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
  /** The address of the gradient at the state after each row, in a network with a GRU. */
  private readonly stateDelta: number;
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
    this.stateDelta = arena.allocate(Float32Array, capacity * (network.recurrence?.next.inputStride ?? 0)).byteOffset;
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
    const { layers, shape, hot, recurrence } = this.network;
    for (let index = layers.length - 1; index >= 0; index--) {
      const { input, inputStride, stride, numbers, outputs, weightsAt, biasAt } = layers[index];
      const delta = this.deltas[index];
      const weights = gradient + 4 * weightsAt;
      const bias = gradient + 4 * biasAt;
      multiply(weights, stride, weights, stride, input, 1, inputStride, delta, stride, numbers, rows, outputs);
      if (shape.bias) multiply(bias, 0, bias, 0, this.one, 0, 0, delta, stride, 1, rows, outputs);
      if (index === 0) {
        if (shape.choices > 0) addHotRows(delta, weights, stride, hot.byteOffset, shape.choices, rows, 1);
      } else if (layers[index] !== recurrence?.recurrent) {
        const fromState = layers[index] === recurrence?.next;
        const earlier = fromState ? this.stateDelta : this.deltas[index - 1];
        const transposed = this.transposes.addresses[index];
        multiply(earlier, inputStride, ZEROS, 0, delta, stride, 1, transposed, inputStride, rows, outputs, numbers);
        if (fromState) this.throughTime(recurrence, index - 1, rows);
        else this.throughActivation(earlier, input, rows * inputStride);
      }
    }
  }

  /**
   * From the last step back, turns the states' deltas into those of the GRU's two layers. `index` is the second's.
   *
   *   state delta[t − 1] += state delta[t] ⊙ keep[t] + recurrent delta[t] · weightsᵀ
   */
  private throughTime({ widths, gates, recurrent }: Recurrence, index: number, row: number): void {
    const { multiply, gateBackward, ascend } = this.arena.kernels;
    const { input, inputs, inputStride, output, outputs, stride } = recurrent;
    const transposed = this.transposes.addresses[index];
    for (let time = widths.length - 1; time >= 0; time--) {
      const rows = widths[time];
      row -= rows;
      const [state, at] = [4 * row * inputStride, 4 * row * stride];
      const [delta, toInput, toState] = [this.stateDelta + state, this.deltas[index - 1] + at, this.deltas[index] + at];
      gateBackward(delta, input + state, inputStride, gates + at, output + at, toInput, toState, stride, rows, inputs);
      if (time === 0) break;
      multiply(
        delta,
        inputStride,
        delta,
        inputStride,
        toState,
        stride,
        1,
        transposed,
        inputStride,
        rows,
        outputs,
        inputs,
      );
      ascend(delta - 4 * widths[time - 1] * inputStride, delta, rows * inputStride, 1);
    }
  }
}
