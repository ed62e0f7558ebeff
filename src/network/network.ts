import type { Arena } from "../kernels/arena.js";
import { type LayerShape, layersOf, type NetworkShape, strideOf } from "./shape.js";

export interface Layer extends LayerShape {
  /** The addresses of the layer's input, weights, bias and output. */
  readonly input: number;
  readonly weights: number;
  readonly bias: number;
  readonly output: number;
  readonly inputStride: number;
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
  private readonly activate: (address: number, count: number) => void;

  constructor(
    readonly arena: Arena,
    readonly shape: NetworkShape,
    readonly parameters: Float32Array,
    readonly capacity: number,
  ) {
    // The encoder may write a whole vector from the last input on.
    let stride = strideOf(shape.numbers + 3);
    let values = arena.allocate(Float32Array, capacity * stride);
    this.layers = layersOf(shape).map((layer, index) => {
      const [input, inputStride] = [values.byteOffset, stride];
      stride = layer.stride;
      values = arena.allocate(Float32Array, capacity * stride);
      return {
        ...layer,
        input,
        weights: parameters.byteOffset + 4 * layer.weightsAt,
        bias: parameters.byteOffset + 4 * layer.biasAt,
        output: values.byteOffset,
        inputStride,
        numbers: index === 0 ? shape.numbers : layer.inputs,
      };
    });
    this.hot = arena.allocate(Int32Array, capacity * shape.choices);
    this.outputs = values;
    this.outputStride = stride;
    this.activate = arena.kernels[shape.activation];
  }

  /** output = activation(input · weights + bias) in each layer, with no activation in the last. */
  forward(rows: number): void {
    const { kernels } = this.arena;
    const { layers, shape } = this;
    for (let index = 0; index < layers.length; index++) {
      const { input, inputStride, weights, bias, output, stride, numbers, outputs } = layers[index];
      kernels.multiply(output, stride, bias, 0, input, inputStride, 1, weights, stride, rows, numbers, outputs);
      if (index === 0 && shape.choices > 0) {
        kernels.addHotRows(output, weights, stride, this.hot.byteOffset, shape.choices, rows, 0);
      }
      if (index < layers.length - 1) this.activate(output, rows * stride);
    }
  }
}
