// What every kernel shares. The build inlines each function that an entry file does not export.
// Addresses are in bytes; counts and strides are in elements.

/** a · b + c. The only line in which the `fma` and `portable` backends differ. */
export function multiplyAdd(a: v128, b: v128, c: v128): v128 {
  return ASC_FEATURE_RELAXED_SIMD ? f32x4.relaxed_madd(a, b, c) : f32x4.add(f32x4.mul(a, b), c);
}

/** The size of `count` float32 values. */
export function bytes(count: i32): usize {
  return (count as usize) << 2;
}

/** Entry `index` of a table, in all four lanes. V8 would rebuild a literal vector at every use; a load is cheaper. */
export function constant(table: usize, index: i32): v128 {
  return v128.load32_splat(table + bytes(index));
}

/** Keeps a NaN, so that a fault is not hidden. */
export function clamp(value: v128, low: v128, high: v128): v128 {
  return f32x4.pmin(f32x4.pmax(value, low), high);
}
