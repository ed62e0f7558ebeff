import { FIRST_ADDRESS } from "./arena.js";
import { ACTIVATION_CODES, type Kernels } from "./kernels.js";
import type { Matrix } from "./matrix.js";

/** Large enough for every kind of tile. */
const [ROWS, DEPTH, COLUMNS] = [13, 3, 220];

/** Whether two sets of kernels give the same bits for a small dense layer. `memory` must be unused, and is left zeroed. */
export function kernelsAgree(one: Kernels, other: Kernels, memory: WebAssembly.Memory): boolean {
  const size = ROWS * COLUMNS;
  const values = new Float32Array(memory.buffer, FIRST_ADDRESS, 3 * size);
  const matrix = (index: number, columns: number): Matrix => ({
    address: FIRST_ADDRESS + 4 * index * size,
    columns,
    stride: COLUMNS,
  });
  const [input, first, second] = [matrix(0, DEPTH), matrix(1, COLUMNS), matrix(2, COLUMNS)];
  for (let index = 0; index < size; index++) values[index] = (index % 37) / 19 - 1;
  for (const [kernels, output] of [
    [one, first],
    [other, second],
  ] as const)
    kernels.gemm(output, input, matrix(0, COLUMNS), ROWS, matrix(0, COLUMNS), ACTIVATION_CODES.tanh);
  let agree = true;
  for (let index = size; index < 2 * size; index++) agree &&= values[index] === values[index + size];
  values.fill(0);
  return agree;
}
