// Kernels that move rows about. Columns are rounded up to four.
import { bytes, clamp } from "./simd";

/**
 * inputs[i] = clamp((observations[rows[i]] − mean) · scale, ±limit). The arithmetic is float64, so that a small
 * signal on a large offset survives; only the result is rounded to float32.
 */
export function normalizeRows(
  inputs: usize,
  inputStride: i32,
  observations: usize,
  observationStride: i32,
  rows: usize,
  count: i32,
  columns: i32,
  mean: usize,
  scale: usize,
  limit: f32,
): void {
  const high = f32x4.splat(limit);
  const low = f32x4.neg(high);
  for (let index = 0; index < count; index++) {
    const from = observations + 2 * bytes(load<i32>(rows + bytes(index)) * observationStride);
    const to = inputs + bytes(index * inputStride);
    for (let at: usize = 0; at < 2 * bytes(columns); at += 32) {
      const first = normalizePair(from + at, mean + at, scale + at);
      const second = normalizePair(from + at + 16, mean + at + 16, scale + at + 16);
      v128.store(to + (at >> 1), clamp(i64x2.shuffle(first, second, 0, 2), low, high));
    }
  }
}

function normalizePair(values: usize, mean: usize, scale: usize): v128 {
  return f32x4.demote_f64x2_zero(f64x2.mul(f64x2.sub(v128.load(values), v128.load(mean)), v128.load(scale)));
}

/**
 * A product with one-hot inputs, without the zeros. Row i of `block` is paired with the `perRow` rows of `table`
 * that `indices[i]` lists. Forward, those are added to it; backward, it is added to each of them.
 */
export function embeddingBag(
  block: usize,
  table: usize,
  stride: i32,
  indices: usize,
  perRow: i32,
  rows: i32,
  backward: bool,
): void {
  const rowBytes = bytes(stride);
  for (let row = 0; row < rows; row++, block += rowBytes) {
    for (const end = indices + bytes(perRow); indices < end; indices += 4) {
      const entry = table + rowBytes * load<i32>(indices);
      const to = backward ? entry : block;
      for (let at: usize = 0; at < rowBytes; at += 16) {
        v128.store(to + at, f32x4.add(v128.load(block + at), v128.load(entry + at)));
      }
    }
  }
}

/** to = fromᵀ, in squares of four. Both matrices are padded to whole squares. */
export function transpose(to: usize, toStride: i32, from: usize, fromStride: i32, rows: i32, columns: i32): void {
  const toRow = bytes(toStride);
  const fromRow = bytes(fromStride);
  for (let row = 0; row < rows; row += 4) {
    for (let column = 0; column < columns; column += 4) {
      const source = from + fromRow * row + bytes(column);
      const target = to + toRow * column + bytes(row);
      const a = v128.load(source);
      const b = v128.load(source + fromRow);
      const c = v128.load(source + 2 * fromRow);
      const d = v128.load(source + 3 * fromRow);
      storeTwoColumns(target, toRow, f32x4.shuffle(a, b, 0, 4, 1, 5), f32x4.shuffle(c, d, 0, 4, 1, 5));
      storeTwoColumns(target + 2 * toRow, toRow, f32x4.shuffle(a, b, 2, 6, 3, 7), f32x4.shuffle(c, d, 2, 6, 3, 7));
    }
  }
}

function storeTwoColumns(target: usize, row: usize, upper: v128, lower: v128): void {
  v128.store(target, i64x2.shuffle(upper, lower, 0, 2));
  v128.store(target + row, i64x2.shuffle(upper, lower, 1, 3));
}
