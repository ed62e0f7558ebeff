import { dot, mean, standardError } from "../base/statistics.js";

export interface Measurement {
  value: number;
  standardError: number;
}

export interface Quality {
  /** Of one batch's estimate, summed over the parameters. */
  variance: Measurement;
  /** The distance from the mean estimate to the true gradient. With no bias it is about one standard error. */
  bias: Measurement | null;
  /** Between one batch's estimate and the true gradient, in degrees. 90 is no better than a guess. */
  angle: Measurement | null;
}

export function measure(values: readonly number[]): Measurement {
  return { value: mean(values), standardError: standardError(values) };
}

/** Watches one estimator's gradients scatter, without keeping them. */
export class Spread {
  private readonly mean: Float64Array;
  private count = 0;
  /** The terms of Welford's sum of squares, each of which is an unbiased estimate of the variance. */
  private readonly squares: number[] = [];
  private readonly angles: number[] = [];

  constructor(
    size: number,
    private readonly truth: Float32Array | undefined,
  ) {
    this.mean = new Float64Array(size);
  }

  add(gradient: Float32Array): void {
    const { mean, truth } = this;
    const share = 1 / ++this.count;
    let square = 0;
    gradient.forEach((slope, index) => {
      const deviation = slope - mean[index];
      mean[index] += share * deviation;
      square += deviation * (slope - mean[index]);
    });
    if (this.count > 1) this.squares.push(square);
    if (!truth) return;
    const cosine = dot(gradient, truth) / Math.sqrt(dot(gradient, gradient) * dot(truth, truth)) || 0;
    this.angles.push((Math.acos(Math.max(-1, Math.min(1, cosine))) * 180) / Math.PI);
  }

  quality(): Quality {
    const { truth } = this;
    const variance = measure(this.squares);
    if (!truth) return { variance, bias: null, angle: null };
    const miss = this.mean.map((slope, index) => slope - truth[index]);
    const bias = { value: Math.sqrt(dot(miss, miss)), standardError: Math.sqrt(variance.value / this.count) };
    return { variance, bias, angle: measure(this.angles) };
  }
}
