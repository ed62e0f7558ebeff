import { elementCount } from "../formats/safetensors.js";
import { roundUp } from "../kernels/kernels.js";
import type { Activation } from "../options/options.js";

export interface NetworkShape {
  /** Inputs that are real numbers. */
  readonly numbers: number;
  /** Inputs that are 0 or 1, after the numbers, and how many of them are 1 at a time. */
  readonly categories: number;
  readonly choices: number;
  readonly hidden: readonly number[];
  /** The size of the GRU that follows the hidden layers, or 0. */
  readonly memory: number;
  readonly outputs: number;
  readonly activation: Activation;
  readonly bias: boolean;
}

/** A layer's size, and where its parameters lie among the network's. Padding is zero, and stays so. */
export interface LayerShape {
  readonly inputs: number;
  readonly outputs: number;
  /** The distance from one row to the next in the layer's input. */
  readonly inputStride: number;
  /** The distance from one row to the next, in the weights and in the layer's output. */
  readonly stride: number;
  /** The weights have one row for each input. */
  readonly weightsAt: number;
  readonly biasAt: number;
}

/** Rows that lie a multiple of 512 bytes apart would all fall into the same few sets of the cache. */
function strideOf(width: number): number {
  return roundUp(width) + (roundUp(width) % 128 === 0 ? 16 : 0);
}

/** A GRU is two layers, which each give its three gates: one from the layer before, and one from its own state. */
export function layersOf({ numbers, categories, hidden, memory, outputs: last }: NetworkShape): LayerShape[] {
  let inputs = numbers + categories;
  // The encoder may write a whole vector from the last input on, and so may a GRU from its last gate on.
  let inputStride = strideOf(numbers + 3);
  let at = 0;
  return [...hidden, ...(memory ? [3 * memory, 3 * memory] : []), last].map((outputs, index, { length }) => {
    const gates = index >= hidden.length && index < length - 1;
    const stride = strideOf(gates ? outputs + 3 : outputs);
    const layer = { inputs, outputs, inputStride, stride, weightsAt: at, biasAt: at + roundUp(inputs) * stride };
    at = layer.biasAt + stride;
    inputs = gates ? memory : outputs;
    inputStride = strideOf(inputs);
    return layer;
  });
}

/** The length of the parameters in memory, padding included. */
export function paddedSize(shape: NetworkShape): number {
  return layersOf(shape).reduce((_, { biasAt, stride }) => biasAt + stride, 0);
}

/** At least the float32 values that a network works in for each row that it can take at once. */
export function rowSize(shape: NetworkShape): number {
  return layersOf(shape).reduce((sum, { inputStride, stride }) => sum + inputStride + 2 * stride, shape.choices);
}

/** A matrix or vector of parameters, as users and files see it. */
export interface Tensor {
  readonly name: string;
  readonly shape: readonly number[];
  /** Its place in padded memory. */
  readonly at: number;
  readonly stride: number;
}

export function tensorsOf(shape: NetworkShape, name: string): Tensor[] {
  return layersOf(shape).flatMap(({ inputs, outputs, stride, weightsAt, biasAt }, index) => [
    { name: `${name}.${index}.weight`, shape: [inputs, outputs], at: weightsAt, stride },
    ...(shape.bias ? [{ name: `${name}.${index}.bias`, shape: [outputs], at: biasAt, stride }] : []),
  ]);
}

export function parameterCount(tensors: readonly Tensor[]): number {
  return tensors.reduce((sum, tensor) => sum + elementCount(tensor.shape), 0);
}

/** The tensors one after another, row by row, without padding. */
export function pack(tensors: readonly Tensor[], padded: Float32Array): Float32Array {
  const packed = new Float32Array(parameterCount(tensors));
  forEachRow(tensors, (index, at, columns) => {
    for (let column = 0; column < columns; column++) packed[index + column] = padded[at + column];
  });
  return packed;
}

export function unpack(tensors: readonly Tensor[], packed: ArrayLike<number>, padded: Float32Array): void {
  forEachRow(tensors, (index, at, columns) => {
    for (let column = 0; column < columns; column++) padded[at + column] = packed[index + column];
  });
}

function forEachRow(
  tensors: readonly Tensor[],
  visit: (packedIndex: number, paddedIndex: number, columns: number) => void,
): void {
  let index = 0;
  for (const { shape, at, stride } of tensors) {
    const [rows, columns] = shape.length === 2 ? shape : [1, shape[0]];
    for (let row = 0; row < rows; row++, index += columns) visit(index, at + row * stride, columns);
  }
}
