import type { Arena } from "../kernels/arena.js";
import { Recurrence } from "./recurrence.js";
import { type LayerShape, layersOf, type NetworkShape } from "./shape.js";

export interface Layer extends LayerShape {
  /** The addresses of the layer's input, weights, bias and output. */
  readonly input: number;
  readonly weights: number;
  readonly bias: number;
  readonly output: number;
  /** The input itself. */
  readonly values: Float32Array;
  /** The inputs that are real numbers: all of them, except in the first layer. */
  readonly numbers: number;
}

/** A stack of layers that takes up to `capacity` rows at once. With no hidden layer it is linear, or a table. */
export class Network {
  readonly layers: readonly Layer[];
  /** For each row, the indices of the one-hot inputs that are 1. */
  readonly hot: Int32Array;
  readonly outputs: Float32Array;
  readonly outputStride: number;
  readonly recurrence: Recurrence | undefined;
  private readonly activate: (address: number, count: number) => void;

  constructor(
    readonly arena: Arena,
    readonly shape: NetworkShape,
    readonly parameters: Float32Array,
    readonly capacity: number,
  ) {
    const { length } = shape.hidden;
    let outputs!: Float32Array;
    this.layers = layersOf(shape).map((layer, index) => {
      // The two layers that take a GRU's state do not read the layer before them.
      const values =
        index > 0 && index <= length ? outputs : arena.allocate(Float32Array, capacity * layer.inputStride);
      outputs = arena.allocate(Float32Array, capacity * layer.stride);
      return {
        ...layer,
        values,
        input: values.byteOffset,
        weights: parameters.byteOffset + 4 * layer.weightsAt,
        bias: parameters.byteOffset + 4 * layer.biasAt,
        output: outputs.byteOffset,
        numbers: index === 0 ? shape.numbers : layer.inputs,
      };
    });
    const [entry, recurrent, next] = this.layers.slice(length);
    this.recurrence = next && new Recurrence(arena, capacity, entry, recurrent, next);
    this.hot = arena.allocate(Int32Array, capacity * shape.choices);
    this.outputs = outputs;
    this.outputStride = (next ?? entry).stride;
    this.activate = arena.kernels[shape.activation];
  }

  /** output = activation(input · weights + bias) in each hidden layer; then the GRU, if any, and a linear layer. */
  forward(rows: number): void {
    const { kernels } = this.arena;
    const { layers, shape } = this;
    for (let index = 0; index < layers.length; index++) {
      if (index === shape.hidden.length + 1) {
        this.recurrence?.forward();
        continue;
      }
      const { input, inputStride, weights, bias, output, stride, numbers, outputs } = layers[index];
      kernels.multiply(output, stride, bias, 0, input, inputStride, 1, weights, stride, rows, numbers, outputs);
      if (index === 0 && shape.choices > 0) {
        kernels.addHotRows(output, weights, stride, this.hot.byteOffset, shape.choices, rows, 0);
      }
      if (index < shape.hidden.length) this.activate(output, rows * stride);
    }
  }
}
