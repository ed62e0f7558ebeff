import { bytes, multiplyAdd } from "./simd";

// Every element of a product is summed in order of depth, whichever tile it falls in. A row's result therefore does
// not depend on how many rows are multiplied with it, and the update sees exactly the policy that acted.

/**
 * One tile of `height` rows by `width` vectors, held in up to eight registers: enough to hide the latency of the
 * multiply-add. Sum `i` is row `i / width`, vector `i % width`. Both sizes are constants once this is inlined, so
 * the compiler drops the sums that a small tile lacks and merges the repeated loads.
 */
function tile(
  height: i32,
  width: i32,
  product: usize,
  productRow: usize,
  started: bool,
  start: usize,
  startRow: usize,
  left: usize,
  leftRow: usize,
  leftStep: usize,
  right: usize,
  rightRow: usize,
  depth: i32,
): void {
  const sums = height * width;
  let sum0 = f32x4.splat(0);
  let sum1 = sum0;
  let sum2 = sum0;
  let sum3 = sum0;
  let sum4 = sum0;
  let sum5 = sum0;
  let sum6 = sum0;
  let sum7 = sum0;
  if (started) {
    sum0 = v128.load(cell(0, width, start, startRow));
    if (sums > 1) {
      sum1 = v128.load(cell(1, width, start, startRow));
      sum2 = v128.load(cell(2, width, start, startRow));
      sum3 = v128.load(cell(3, width, start, startRow));
    }
    if (sums > 4) {
      sum4 = v128.load(cell(4, width, start, startRow));
      sum5 = v128.load(cell(5, width, start, startRow));
      sum6 = v128.load(cell(6, width, start, startRow));
      sum7 = v128.load(cell(7, width, start, startRow));
    }
  }
  for (; depth > 0; depth--) {
    sum0 = term(0, width, left, leftRow, right, sum0);
    if (sums > 1) {
      sum1 = term(1, width, left, leftRow, right, sum1);
      sum2 = term(2, width, left, leftRow, right, sum2);
      sum3 = term(3, width, left, leftRow, right, sum3);
    }
    if (sums > 4) {
      sum4 = term(4, width, left, leftRow, right, sum4);
      sum5 = term(5, width, left, leftRow, right, sum5);
      sum6 = term(6, width, left, leftRow, right, sum6);
      sum7 = term(7, width, left, leftRow, right, sum7);
    }
    left += leftStep;
    right += rightRow;
  }
  v128.store(cell(0, width, product, productRow), sum0);
  if (sums > 1) {
    v128.store(cell(1, width, product, productRow), sum1);
    v128.store(cell(2, width, product, productRow), sum2);
    v128.store(cell(3, width, product, productRow), sum3);
  }
  if (sums > 4) {
    v128.store(cell(4, width, product, productRow), sum4);
    v128.store(cell(5, width, product, productRow), sum5);
    v128.store(cell(6, width, product, productRow), sum6);
    v128.store(cell(7, width, product, productRow), sum7);
  }
}

function cell(index: i32, width: i32, corner: usize, row: usize): usize {
  return corner + row * (index / width) + 16 * (index % width);
}

function term(index: i32, width: i32, left: usize, leftRow: usize, right: usize, sum: v128): v128 {
  return multiplyAdd(v128.load32_splat(left + leftRow * (index / width)), v128.load(right + 16 * (index % width)), sum);
}

/**
 * product = start + left · right, for `rows` × `depth` times `depth` × `columns`, with columns rounded up to four.
 *
 * left[row][k] is read at `row · leftStride + k · leftStep`, so swapping those two multiplies by the transpose.
 * `start` may be the product itself, to accumulate, or one row with a stride of 0, to add a bias. The address 0
 * stands for zeros.
 */
export function gemm(
  product: usize,
  productStride: i32,
  start: usize,
  startStride: i32,
  left: usize,
  leftStride: i32,
  leftStep: i32,
  right: usize,
  rightStride: i32,
  rows: i32,
  depth: i32,
  columns: i32,
): void {
  const productRow = bytes(productStride);
  const startRow = bytes(startStride);
  const leftRow = bytes(leftStride);
  const step = bytes(leftStep);
  const rightRow = bytes(rightStride);
  const end = bytes((columns + 3) & ~3);
  const pairedEnd = end & ~31;
  // The runtime acts on one observation at a time, and is smaller without the tall tiles.
  const tallRows = ASC_FEATURE_THREADS ? rows & ~3 : 0;

  for (let column: usize = 0; ASC_FEATURE_THREADS && column < pairedEnd; column += 32) {
    for (let row = 0; row < tallRows; row += 4) {
      const to = product + productRow * row + column;
      const from = start + startRow * row + column;
      tile(4, 2, to, productRow, start > 0, from, startRow, left + leftRow * row, leftRow, step, right + column, rightRow, depth);
    }
  }
  // A last lone vector of columns, which is all there is in a thin output layer.
  for (let row = 0; ASC_FEATURE_THREADS && pairedEnd < end && row < tallRows; row += 4) {
    const to = product + productRow * row + pairedEnd;
    const from = start + startRow * row + pairedEnd;
    tile(4, 1, to, productRow, start > 0, from, startRow, left + leftRow * row, leftRow, step, right + pairedEnd, rightRow, depth);
  }
  // The last lone rows, which are all there is when a policy acts on one observation.
  for (let row = tallRows; row < rows; row++) {
    const to = product + productRow * row;
    const from = start + startRow * row;
    let column: usize = 0;
    for (; column + 128 <= end; column += 128) {
      tile(1, 8, to + column, 0, start > 0, from + column, 0, left + leftRow * row, 0, step, right + column, rightRow, depth);
    }
    for (; column < end; column += 16) {
      tile(1, 1, to + column, 0, start > 0, from + column, 0, left + leftRow * row, 0, step, right + column, rightRow, depth);
    }
  }
}
