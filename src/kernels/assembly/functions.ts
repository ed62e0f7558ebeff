// Functions applied in place to `count` values, rounded up to four.
import { bytes, clamp, constant, multiplyAdd } from "./simd";

const UNIT = memory.data<f32>([-1, 1]);
// A minimax fit of tanh(x) = x · P(x²) / Q(x²) on |x| ≤ 8, highest power first, then the limit on x².
const TANH = memory.data<f32>([
  1.14750572e-5, 2.95580263e-3, 0.129303501, 2.47321425e-7, 2.39314199e-4, 2.38357648e-2, 0.462636043, 64,
]);
// A least-squares fit of exp(r) = 1 + r + r² · P(r) on |r| ≤ ln 2 / 2, highest power first.
const EXPONENTIAL = memory.data<f32>([1.37514085e-3, 8.36892182e-3, 4.16695337e-2, 0.166665184, 0.499999886]);
// The range of x; 1 / ln 2; and −ln 2 in two parts, the first of which has an exact product with any exponent.
const REDUCTION = memory.data<f32>([-50, 80, Mathf.LOG2E, -0.693359375, 2.1219444e-4]);

/** Within 5e-7 of tanh, relative. Beyond the fit the ratio is constant, so the result grows until it is clamped. */
export function tanh(values: usize, count: i32): void {
  for (const end = values + bytes(count); values < end; values += 16) {
    const x = v128.load(values);
    const one = constant(UNIT, 1);
    const square = f32x4.pmin(f32x4.mul(x, x), constant(TANH, 7));
    const above = multiplyAdd(quadratic(square, TANH, 0), square, one);
    const below = multiplyAdd(multiplyAdd(quadratic(square, TANH, 3), square, constant(TANH, 6)), square, one);
    v128.store(values, clamp(f32x4.div(f32x4.mul(x, above), below), constant(UNIT, 0), one));
  }
}

export function relu(values: usize, count: i32): void {
  for (const end = values + bytes(count); values < end; values += 16) {
    v128.store(values, f32x4.pmax(v128.load(values), f32x4.splat(0)));
  }
}

/**
 * exp(x) = 2ⁿ · exp(x − n ln 2), within 2e-7 relative. Below −50 the result is 0, which keeps gradients clear of
 * the slow denormal range; above 80 it is exp(80).
 */
export function exponential(values: usize, count: i32): void {
  for (const end = values + bytes(count); values < end; values += 16) {
    const given = v128.load(values);
    const one = constant(UNIT, 1);
    const lowest = constant(REDUCTION, 0);
    const x = clamp(given, lowest, constant(REDUCTION, 1));
    const power = f32x4.nearest(f32x4.mul(x, constant(REDUCTION, 2)));
    const rest = multiplyAdd(power, constant(REDUCTION, 4), multiplyAdd(power, constant(REDUCTION, 3), x));
    let series = multiplyAdd(quadratic(rest, EXPONENTIAL, 0), rest, constant(EXPONENTIAL, 3));
    series = multiplyAdd(series, rest, constant(EXPONENTIAL, 4));
    series = multiplyAdd(multiplyAdd(series, rest, one), rest, one);
    const twoToThePower = i32x4.add(i32x4.shl(i32x4.trunc_sat_f32x4_s(power), 23), one);
    v128.store(values, v128.andnot(f32x4.mul(series, twoToThePower), f32x4.lt(given, lowest)));
  }
}

/** The chain rule through y = tanh(x): gradients ·= 1 − y². */
export function tanhBackward(gradients: usize, outputs: usize, count: i32): void {
  for (let at: usize = 0; at < bytes(count); at += 16) {
    const y = v128.load(outputs + at);
    v128.store(gradients + at, f32x4.mul(v128.load(gradients + at), f32x4.sub(constant(UNIT, 1), f32x4.mul(y, y))));
  }
}

/** The chain rule through y = max(x, 0): a gradient passes only where y > 0. */
export function reluBackward(gradients: usize, outputs: usize, count: i32): void {
  for (let at: usize = 0; at < bytes(count); at += 16) {
    v128.store(gradients + at, v128.and(v128.load(gradients + at), f32x4.gt(v128.load(outputs + at), f32x4.splat(0))));
  }
}

function quadratic(x: v128, table: usize, first: i32): v128 {
  return multiplyAdd(multiplyAdd(constant(table, first), x, constant(table, first + 1)), x, constant(table, first + 2));
}
