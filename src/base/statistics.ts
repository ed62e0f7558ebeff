/** The running mean and variance of each column of a table, exact whatever the offset or the batching. */
export class RunningStatistics {
  count = 0;
  readonly mean: Float64Array;
  /** Σ (value − mean)². */
  readonly squares: Float64Array;

  constructor(readonly columns: number) {
    this.mean = new Float64Array(columns);
    this.squares = new Float64Array(columns);
  }

  /** Adds the row that begins at `values[start]`, by Welford's method. */
  add(values: ArrayLike<number>, start: number): void {
    const { mean, squares } = this;
    const share = 1 / ++this.count;
    for (let column = 0; column < this.columns; column++) {
      const value = values[start + column];
      const deviation = value - mean[column];
      mean[column] += deviation * share;
      squares[column] += deviation * (value - mean[column]);
    }
  }

  /** Adds many rows of a table with one column at once, by Chan's method. */
  addColumn(values: Float64Array): void {
    const deviation = mean(values) - this.mean[0];
    const share = values.length / (this.count + values.length);
    this.squares[0] += variance(values) * (values.length - 1) + deviation * deviation * this.count * share;
    this.mean[0] += deviation * share;
    this.count += values.length;
  }

  /** The count, then the means, then the sums of squares. */
  toArray(): Float64Array {
    const values = new Float64Array(1 + 2 * this.columns).fill(this.count);
    values.set(this.mean, 1);
    values.set(this.squares, 1 + this.columns);
    return values;
  }

  load(values: Float32Array | Float64Array): void {
    this.count = values[0];
    this.mean.set(values.subarray(1, 1 + this.columns));
    this.squares.set(values.subarray(1 + this.columns));
  }

  /** The population standard deviation; 0 for a column that has not varied. */
  std(column: number): number {
    return unlessRounding(Math.sqrt(this.squares[column] / Math.max(this.count, 1)), this.mean[column]);
  }
}

/** A spread, or 0 if it is only the rounding error of values near `mean`. No fixed ε, so no units. */
export function unlessRounding(spread: number, mean: number): number {
  return spread <= 1e-13 * Math.abs(mean) ? 0 : spread;
}

export function mean(values: ArrayLike<number>): number {
  // Summing differences from the first value keeps the digits of a small signal on a large offset.
  let sum = 0;
  for (let index = 0; index < values.length; index++) sum += values[index] - values[0];
  return values[0] + sum / values.length;
}

/** The sample variance, which divides by n − 1; 0 for a lone value. */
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
