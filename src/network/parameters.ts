// All of a network's parameters lie in one padded vector, so that an optimiser can update them in one pass. Gradients
// and Adam's moments are vectors with the same layout. Users and files see the "packed" form, which has no padding.
import { elementCount } from "../formats/safetensors.js";
import type { Matrix } from "../kernels/matrix.js";

/** A named matrix or vector of weights, and its place in the padded vector. The padding is zero, and stays so. */
export interface Parameter {
  readonly name: string;
  readonly shape: readonly [length: number] | readonly [rows: number, columns: number];
  readonly offset: number;
  /** The distance from one row to the next; 0 for a vector. */
  readonly stride: number;
}

/** The parameter's part of a padded vector, for a kernel. */
export function matrixOf({ shape, offset, stride }: Parameter, vector: Float32Array): Matrix {
  return { address: vector.byteOffset + 4 * offset, columns: shape[shape.length - 1], stride };
}

export function parameterCount(parameters: readonly Parameter[]): number {
  return parameters.reduce((sum, { shape }) => sum + elementCount(shape), 0);
}

export function pack(parameters: readonly Parameter[], padded: Float32Array): Float32Array {
  const packed = new Float32Array(parameterCount(parameters));
  forEachElement(parameters, (index, paddedIndex) => {
    packed[index] = padded[paddedIndex];
  });
  return packed;
}

export function unpack(parameters: readonly Parameter[], packed: ArrayLike<number>, padded: Float32Array): void {
  forEachElement(parameters, (index, paddedIndex) => {
    padded[paddedIndex] = packed[index];
  });
}

/** Visits the parameters' elements in packed order: one parameter after another, row by row. */
export function forEachElement(
  parameters: readonly Parameter[],
  visit: (packedIndex: number, paddedIndex: number) => void,
): void {
  let index = 0;
  for (const { shape, offset, stride } of parameters) {
    const [rows, columns] = shape.length === 2 ? shape : [1, shape[0]];
    for (let row = 0; row < rows; row++)
      for (let column = 0; column < columns; column++) visit(index++, offset + row * stride + column);
  }
}
