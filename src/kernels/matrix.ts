/** Rows of numbers in an arena. The number of rows changes from call to call, so each kernel takes it as an argument. */
export interface Matrix {
  /** In bytes. */
  readonly address: number;
  readonly columns: number;
  /** The distance from one row to the next, in elements. With 0, every row is the same row. */
  readonly stride: number;
}

/** Kernels work on vectors of four numbers. */
export function roundUp(count: number): number {
  return Math.ceil(count / 4) * 4;
}

/** Rows that lie a multiple of 512 bytes apart would all fall into the same few sets of the cache, so they get a gap. */
export function strideOf(columns: number): number {
  return roundUp(columns) + (roundUp(columns) % 128 === 0 ? 16 : 0);
}

/** The part of a float32 matrix from `row` on. */
export function fromRow({ address, columns, stride }: Matrix, row: number): Matrix {
  return { address: address + 4 * row * stride, columns, stride };
}
