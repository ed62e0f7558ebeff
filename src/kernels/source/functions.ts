// Functions of a vector, and the kernels that apply them in place.
import type { Activation } from "../../options/options.js";
import type { Argument, Builder, Value } from "../codegen/builder.js";
import type { Kernel } from "../codegen/kernel.js";
import { ACTIVATION_CODES } from "../kernels.js";

type VectorFunction = (k: Builder, x: Value) => Value;

/** A minimax fit of tanh(x) = x · P(x²) / Q(x²) on |x| ≤ 8. Coefficients here have the highest power first. */
const TANH_NUMERATOR = [1.14750572e-5, 2.95580263e-3, 0.129303501, 1];
const TANH_DENOMINATOR = [2.47321425e-7, 2.39314199e-4, 2.38357648e-2, 0.462636043, 1];
/** A least-squares fit of exp(r) on |r| ≤ ln 2 / 2. */
const EXP_SERIES = [1.37514085e-3, 8.36892182e-3, 4.16695337e-2, 0.166665184, 0.499999886, 1, 1];
/** −ln 2 in two parts, the first of which has an exact product with any exponent. */
const MINUS_LN_2 = [-0.693359375, 2.1219444e-4];

/** By Horner's rule. */
function polynomial(k: Builder, x: Value, [highest, ...rest]: readonly number[]): Value {
  return rest.reduce((sum, coefficient) => k.multiplyAdd(sum, x, k.constant(coefficient)), k.constant(highest));
}

/** Within 5e-7 of tanh, relative. Beyond the fit the ratio is constant, so the result grows until it is clamped. */
export function tanhOf(k: Builder, x: Value): Value {
  const square = k.min(k.mul(x, x), k.constant(64));
  const ratio = k.div(k.mul(x, polynomial(k, square, TANH_NUMERATOR)), polynomial(k, square, TANH_DENOMINATOR));
  return k.clamp(ratio, k.constant(-1), k.constant(1));
}

/**
 * exp(x) = 2ⁿ · exp(x − n ln 2), within 2e-7 relative. Below −50 the result is 0, which keeps gradients clear of the
 * slow denormal range; above 80 it is exp(80).
 */
export function expOf(k: Builder, given: Value): Value {
  const x = k.clamp(given, k.constant(-50), k.constant(80));
  const power = k.emit("f32x4.nearest", [k.mul(x, k.constant(Math.LOG2E))]);
  const rest = MINUS_LN_2.reduce((sum, part) => k.multiplyAdd(power, k.constant(part), sum), x);
  // Adding n to the exponent bits of 1 gives 2ⁿ.
  const exponentBits = k.emit("i32x4.shl", [k.emit("i32x4.trunc_sat_f32x4_s", [power]), 23]);
  const result = k.mul(polynomial(k, rest, EXP_SERIES), k.emit("i32x4.add", [exponentBits, k.constant(1)]));
  return k.unlessLess(given, k.constant(-50), result);
}

/**
 * For positive, normal values, within 2e-7 relative.
 *
 *   log(m · 2ᵉ) = e · log 2 + 2 · (s + s³/3 + s⁵/5 + …),  with s = (m − 1) / (m + 1) and √½ ≤ m < √2
 */
export function logOf(k: Builder, x: Value): Value {
  const power = k.emit("i32x4.shr_s", [k.emit("i32x4.sub", [x, k.constant(Math.SQRT1_2)]), 23]);
  const mantissa = k.emit("i32x4.sub", [x, k.emit("i32x4.shl", [power, 23])]);
  const s = k.div(k.sub(mantissa, k.constant(1)), k.add(mantissa, k.constant(1)));
  const square = k.mul(s, s);
  const series = k.multiplyAdd(k.mul(polynomial(k, square, [2 / 9, 2 / 7, 2 / 5, 2 / 3]), square), s, k.add(s, s));
  return k.multiplyAdd(k.emit("f32x4.convert_i32x4_s", [power]), k.constant(Math.LN2), series);
}

/** `chain` is the chain rule: it multiplies a gradient by the derivative, which it works out from the output y. */
export const ACTIVATIONS: Record<
  Activation,
  { apply: VectorFunction; chain(k: Builder, gradient: Value, y: Value): Value }
> = {
  tanh: { apply: tanhOf, chain: (k, gradient, y) => k.mul(gradient, k.sub(k.constant(1), k.mul(y, y))) },
  relu: { apply: (k, x) => k.max(x, k.constant(0)), chain: (k, gradient, y) => k.ifLess(k.constant(0), y, gradient) },
};

/** Runs `body` for the activation that has this code, if any does. */
export function switchOn(k: Builder, code: Argument, body: (activation: (typeof ACTIVATIONS)["tanh"]) => void): void {
  for (const name of ["relu", "tanh"] as const)
    k.when(k.variable(0), k.emit("i32.and", [k.int(code), ACTIVATION_CODES[name]], "i32"), () =>
      body(ACTIVATIONS[name]),
    );
}

function inPlace(apply: VectorFunction): Kernel<"exponential"> {
  return (k, address, count) => {
    const base = k.pointer(address);
    k.forEachVector(k.int(count), (index) => k.store({ base, index }, apply(k, k.load({ base, index }))));
  };
}

export const exponential = inPlace(expOf);
export const logarithm = inPlace(logOf);
