/** The size, mean and population variance of a set of numbers. */
export interface Moments {
  readonly count: number;
  readonly mean: number;
  readonly variance: number;
}

export const NO_MOMENTS: Moments = { count: 0, mean: 0, variance: 0 };

export function momentsOf(values: ArrayLike<number>): Moments {
  const count = values.length;
  return count === 0 ? NO_MOMENTS : { count, mean: mean(values), variance: (variance(values) * (count - 1)) / count };
}

/**
 * The moments of two sets together (Chan and others, 1979), exact whatever their offset. If the first count is
 * infinite, the second set changes nothing.
 *
 *   variance = (1 − share) · first variance + share · second variance + share · (1 − share) · (difference of means)²
 */
export function mergeMoments(first: Moments, second: Moments): Moments {
  if (first.count === 0) return second;
  const count = first.count + second.count;
  const share = second.count / count;
  const difference = second.mean - first.mean;
  return {
    count,
    mean: first.mean + share * difference,
    variance: first.variance + share * (second.variance - first.variance + (1 - share) * difference * difference),
  };
}

/** The population standard deviation; 0 for numbers that have not varied. */
export function stdOf({ mean, variance }: Moments): number {
  return unlessRounding(Math.sqrt(variance), mean);
}

/** The root mean square of the numbers' distances from `centre`. */
export function rmsAbout(moments: Moments, centre: number): number {
  const [std, offset] = [stdOf(moments), moments.mean - centre];
  return Math.sqrt(std * std + offset * offset);
}

/** Flattens the list to count, mean, variance, count, …, as a checkpoint stores it. */
export function packMoments(list: readonly Moments[]): Float64Array {
  return Float64Array.from(list.flatMap(({ count, mean, variance }) => [count, mean, variance]));
}

export function unpackMoments(values: ArrayLike<number>): Moments[] {
  return Array.from({ length: values.length / 3 }, (_, index) => ({
    count: values[3 * index],
    mean: values[3 * index + 1],
    variance: values[3 * index + 2],
  }));
}

/** Returns `spread`, or 0 if it is only the rounding error of values near `mean`. The threshold is relative. */
export function unlessRounding(spread: number, mean: number): number {
  return spread <= 1e-13 * Math.abs(mean) ? 0 : spread;
}

export function mean(values: ArrayLike<number>): number {
  // Summing differences from the first value keeps the digits of a small signal on a large offset.
  let sum = 0;
  for (let index = 0; index < values.length; index++) sum += values[index] - values[0];
  return values[0] + sum / values.length;
}

/** The sample variance, which divides by n − 1. It is 0 for a single value. */
export function variance(values: ArrayLike<number>): number {
  const centre = mean(values);
  let sum = 0;
  for (let index = 0; index < values.length; index++) sum += (values[index] - centre) * (values[index] - centre);
  return sum / Math.max(values.length - 1, 1);
}

export function standardError(values: ArrayLike<number>): number {
  return Math.sqrt(variance(values) / values.length);
}

export function dot(first: ArrayLike<number>, second: ArrayLike<number>): number {
  let sum = 0;
  for (let index = 0; index < first.length; index++) sum += first[index] * second[index];
  return sum;
}
