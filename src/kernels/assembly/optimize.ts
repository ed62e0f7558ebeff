// Kernels over a whole parameter vector, whose length is a multiple of four.
import { bytes, constant, multiplyAdd } from "./simd";

// Moments that decay for ever would reach the denormal range, where arithmetic is many times slower.
const FLOORS = memory.data<f32>([1e-25, 1e-30]);

export function clear(values: usize, count: i32): void {
  memory.fill(values, 0, bytes(count));
}

/** Σ value², in float64: the squares of a large gradient would overflow float32. */
export function sumOfSquares(values: usize, count: i32): f64 {
  let lower = f64x2.splat(0);
  let upper = f64x2.splat(0);
  for (const end = values + bytes(count); values < end; values += 16) {
    const first = f64x2.promote_low_f32x4(v128.load64_zero(values));
    const second = f64x2.promote_low_f32x4(v128.load64_zero(values, 8));
    lower = f64x2.add(lower, f64x2.mul(first, first));
    upper = f64x2.add(upper, f64x2.mul(second, second));
  }
  const sum = f64x2.add(lower, upper);
  return f64x2.extract_lane(sum, 0) + f64x2.extract_lane(sum, 1);
}

/** parameters += rate · gradient: plain gradient ascent. */
export function ascend(parameters: usize, gradient: usize, count: i32, rate: f32): void {
  const rates = f32x4.splat(rate);
  for (let at: usize = 0; at < bytes(count); at += 16) {
    v128.store(parameters + at, multiplyAdd(rates, v128.load(gradient + at), v128.load(parameters + at)));
  }
}

/**
 * One ascending step of Adam, with g = gradientScale · gradient. The caller folds the bias corrections into `rate`
 * and `epsilon`.
 *
 *   mean   += (1 − β₁) · (g − mean)
 *   square  = max(square + (1 − β₂) · (g² − square), leastShare · g²)
 *   parameters += rate · mean / (√square + epsilon)
 */
export function adam(
  parameters: usize,
  gradient: usize,
  means: usize,
  squares: usize,
  count: i32,
  gradientScale: f32,
  meanShare: f32,
  squareShare: f32,
  leastShare: f32,
  rate: f32,
  epsilon: f32,
): void {
  const scales = f32x4.splat(gradientScale);
  const meanShares = f32x4.splat(meanShare);
  const squareShares = f32x4.splat(squareShare);
  const leastShares = f32x4.splat(leastShare);
  const rates = f32x4.splat(rate);
  const epsilons = f32x4.splat(epsilon);
  for (let at: usize = 0; at < bytes(count); at += 16) {
    const slope = f32x4.mul(scales, v128.load(gradient + at));
    let mean = moveToward(v128.load(means + at), slope, meanShares);
    const slopeSquared = f32x4.mul(slope, slope);
    let square = moveToward(v128.load(squares + at), slopeSquared, squareShares);
    square = f32x4.pmax(square, f32x4.mul(leastShares, slopeSquared));
    mean = v128.and(mean, f32x4.gt(f32x4.abs(mean), constant(FLOORS, 0)));
    square = f32x4.pmax(square, constant(FLOORS, 1));
    v128.store(means + at, mean);
    v128.store(squares + at, square);
    const direction = f32x4.div(mean, f32x4.add(f32x4.sqrt(square), epsilons));
    v128.store(parameters + at, multiplyAdd(rates, direction, v128.load(parameters + at)));
  }
}

function moveToward(value: v128, target: v128, share: v128): v128 {
  return multiplyAdd(share, f32x4.sub(target, value), value);
}
