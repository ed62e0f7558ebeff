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
// √½; the series' coefficients, highest power first; and log 2.
const LOGARITHM = memory.data<f32>([Mathf.SQRT1_2, 2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, Mathf.LN2]);

/** Within 5e-7 of tanh, relative. Beyond the fit the ratio is constant, so the result grows until it is clamped. */
export function tanh(values: usize, count: i32): void {
  // Loaded once, since loads and not arithmetic would otherwise set the pace.
  const one = constant(UNIT, 1);
  const above3 = constant(TANH, 0);
  const above2 = constant(TANH, 1);
  const above1 = constant(TANH, 2);
  const below4 = constant(TANH, 3);
  const below3 = constant(TANH, 4);
  const below2 = constant(TANH, 5);
  const below1 = constant(TANH, 6);
  for (const end = values + bytes(count); values < end; values += 16) {
    const x = v128.load(values);
    const square = f32x4.pmin(f32x4.mul(x, x), constant(TANH, 7));
    const above = cubic(square, above3, above2, above1, one);
    const below = multiplyAdd(cubic(square, below4, below3, below2, below1), square, one);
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
    let series = cubic(
      rest,
      constant(EXPONENTIAL, 0),
      constant(EXPONENTIAL, 1),
      constant(EXPONENTIAL, 2),
      constant(EXPONENTIAL, 3),
    );
    series = cubic(rest, series, constant(EXPONENTIAL, 4), one, one);
    const twoToThePower = i32x4.add(i32x4.shl(i32x4.trunc_sat_f32x4_s(power), 23), one);
    v128.store(values, v128.andnot(f32x4.mul(series, twoToThePower), f32x4.lt(given, lowest)));
  }
}

/**
 * For positive, normal values, within 2e-7 relative.
 *
 *   log(m · 2ᵉ) = e · log 2 + 2 · (s + s³/3 + s⁵/5 + …),  with s = (m − 1) / (m + 1) and √½ ≤ m < √2
 */
export function logarithm(values: usize, count: i32): void {
  for (const end = values + bytes(count); values < end; values += 16) {
    const x = v128.load(values);
    const one = constant(UNIT, 1);
    const power = i32x4.shr_s(i32x4.sub(x, constant(LOGARITHM, 0)), 23);
    const mantissa = i32x4.sub(x, i32x4.shl(power, 23));
    const s = f32x4.div(f32x4.sub(mantissa, one), f32x4.add(mantissa, one));
    const square = f32x4.mul(s, s);
    const tail = cubic(
      square,
      constant(LOGARITHM, 1),
      constant(LOGARITHM, 2),
      constant(LOGARITHM, 3),
      constant(LOGARITHM, 4),
    );
    const series = multiplyAdd(f32x4.mul(tail, square), s, f32x4.add(s, s));
    v128.store(values, multiplyAdd(f32x4.convert_i32x4_s(power), constant(LOGARITHM, 5), series));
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

/** Highest power first. */
function cubic(x: v128, third: v128, second: v128, first: v128, zeroth: v128): v128 {
  return multiplyAdd(multiplyAdd(multiplyAdd(third, x, second), x, first), x, zeroth);
}
