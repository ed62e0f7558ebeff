import { dot, mean, standardError } from "../base/statistics.js";

export interface Measurement {
  value: number;
  standardError: number;
}

export interface GradientQuality {
  /** The variance of one batch's gradient estimate, summed over the parameters. */
  variance: Measurement;
  /** The distance from the mean estimate to the true gradient. With no bias it is about one standard error. */
  bias: Measurement | null;
  /** The angle between one batch's estimate and the true gradient, in degrees. A random direction gives 90. */
  angle: Measurement | null;
}

export function measure(values: readonly number[]): Measurement {
  return { value: mean(values), standardError: standardError(values) };
}

/** Accumulates the variance, bias and angle of one estimator's gradients, without storing the gradients. */
export class GradientStats {
  private readonly mean: Float64Array;
  private count = 0;
  /** The terms of Welford's sum of squares, each of which is an unbiased estimate of the variance. */
  private readonly squares: number[] = [];
  private readonly angles: number[] = [];

  constructor(
    size: number,
    private readonly trueGradient: Float32Array | undefined,
  ) {
    this.mean = new Float64Array(size);
  }

  add(gradient: Float32Array): void {
    const { mean, trueGradient } = this;
    const share = 1 / ++this.count;
    let square = 0;
    gradient.forEach((entry, index) => {
      const deviation = entry - mean[index];
      mean[index] += share * deviation;
      square += deviation * (entry - mean[index]);
    });
    if (this.count > 1) this.squares.push(square);
    if (!trueGradient) return;
    const cosine =
      dot(gradient, trueGradient) / Math.sqrt(dot(gradient, gradient) * dot(trueGradient, trueGradient)) || 0;
    this.angles.push((Math.acos(Math.max(-1, Math.min(1, cosine))) * 180) / Math.PI);
  }

  quality(): GradientQuality {
    const { trueGradient } = this;
    const variance = measure(this.squares);
    if (!trueGradient) return { variance, bias: null, angle: null };
    const error = this.mean.map((entry, index) => entry - trueGradient[index]);
    const bias = { value: Math.sqrt(dot(error, error)), standardError: Math.sqrt(variance.value / this.count) };
    return { variance, bias, angle: measure(this.angles) };
  }
}
