/** Rows of numbers in an arena. The number of rows changes from call to call, so each kernel takes it as an argument. */
export interface Matrix {
  /** In bytes. */
  readonly address: number;
  readonly columns: number;
  /** The distance from one row to the next, in elements. With 0, every row is the same row. */
  readonly stride: number;
}

/** As the left side of a product, it adds nothing. The kernel then only copies `start`, and applies its activation. */
export const NO_DEPTH: Matrix = { address: 0, columns: 0, stride: 0 };

/** Kernels work on vectors of four numbers, or of a multiple of four. */
export function roundUp(count: number, step = 4): number {
  return Math.ceil(count / step) * step;
}

/**
 * A wide row begins on a cache line of 16 numbers, so that no vector straddles two. Rows that lay a multiple of 512 bytes
 * apart would all fall into the same few sets of the cache, so those get a gap.
 */
export function strideOf(columns: number): number {
  const stride = roundUp(columns, columns > 16 ? 16 : 4);
  return stride % 128 ? stride : stride + 16;
}

/** The part of a float32 matrix from `row` on. */
export function fromRow({ address, columns, stride }: Matrix, row: number): Matrix {
  return { address: address + 4 * row * stride, columns, stride };
}

/** `columns` columns of a float32 matrix, from `column` on. */
export function fromColumn({ address, stride }: Matrix, column: number, columns: number): Matrix {
  return { address: address + 4 * column, columns, stride };
}
