const bits = new DataView(new ArrayBuffer(8));

/**
 * The natural logarithm of a positive, normal number, to float64 precision. `Math.log` may differ between engines
 * in its last bit; this uses only arithmetic, which may not.
 *
 *   log(m · 2ᵉ) = e · log 2 + 2 · (s + s³/3 + s⁵/5 + …),  with s = (m − 1) / (m + 1) and √½ ≤ m < √2
 */
export function logarithm(value: number): number {
  bits.setFloat64(0, value * Math.SQRT2);
  const exponent = (bits.getUint32(0) >>> 20) - 1023;
  bits.setUint32(0, (1023 - exponent) << 20);
  bits.setUint32(4, 0);
  const mantissa = value * bits.getFloat64(0);
  const s = (mantissa - 1) / (mantissa + 1);
  const x = s * s;
  const tail = 1 / 11 + x * (1 / 13 + x * (1 / 15 + x * (1 / 17 + x / 19)));
  return exponent * Math.LN2 + 2 * s * (1 + x * (1 / 3 + x * (1 / 5 + x * (1 / 7 + x * (1 / 9 + x * tail)))));
}
