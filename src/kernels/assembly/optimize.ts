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
export function axpy(parameters: usize, gradient: usize, count: i32, rate: f32): void {
  const rates = f32x4.splat(rate);
  for (let at: usize = 0; at < bytes(count); at += 16) {
    v128.store(parameters + at, multiplyAdd(rates, v128.load(gradient + at), v128.load(parameters + at)));
  }
}

/**
 * One ascending step of Adam along the gradient g. The caller folds the gradient's scale into the shares, and the bias
 * corrections into `rate` and `epsilon`.
 *
 *   mean   = meanDecay · mean + meanShare · g
 *   added  = (rootShare · g)²
 *   square = max(squareDecay · square + added, leastRatio · added)
 *   parameters += rate · mean / (√square + epsilon)
 */
export function adam(
  parameters: usize,
  gradient: usize,
  means: usize,
  squares: usize,
  count: i32,
  meanDecay: f32,
  meanShare: f32,
  squareDecay: f32,
  rootShare: f32,
  leastRatio: f32,
  rate: f32,
  epsilon: f32,
): void {
  const meanDecays = f32x4.splat(meanDecay);
  const meanShares = f32x4.splat(meanShare);
  const squareDecays = f32x4.splat(squareDecay);
  const rootShares = f32x4.splat(rootShare);
  const leastRatios = f32x4.splat(leastRatio);
  const rates = f32x4.splat(rate);
  const epsilons = f32x4.splat(epsilon);
  const meanFloors = constant(FLOORS, 0);
  const squareFloors = constant(FLOORS, 1);
  for (let at: usize = 0; at < bytes(count); at += 16) {
    const slope = v128.load(gradient + at);
    const root = f32x4.mul(rootShares, slope);
    const added = f32x4.mul(root, root);
    let mean = multiplyAdd(meanDecays, v128.load(means + at), f32x4.mul(meanShares, slope));
    mean = v128.and(mean, f32x4.gt(f32x4.abs(mean), meanFloors));
    const average = multiplyAdd(squareDecays, v128.load(squares + at), added);
    const square = f32x4.pmax(average, multiplyAdd(leastRatios, added, squareFloors));
    v128.store(means + at, mean);
    v128.store(squares + at, square);
    const direction = f32x4.div(mean, f32x4.add(f32x4.sqrt(square), epsilons));
    v128.store(parameters + at, multiplyAdd(rates, direction, v128.load(parameters + at)));
  }
}
