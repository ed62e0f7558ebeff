import { type Moments, mergeMoments, NO_MOMENTS } from "./statistics.js";

/** The moments and the extremes of a set of numbers. */
export interface Summary extends Moments {
  readonly low: number;
  readonly high: number;
}

export const EMPTY_SUMMARY: Summary = { ...NO_MOMENTS, low: Infinity, high: -Infinity };

export function mergeSummaries(first: Summary, second: Summary): Summary {
  const { count, mean, variance } = mergeMoments(first, second);
  return { count, mean, variance, low: Math.min(first.low, second.low), high: Math.max(first.high, second.high) };
}

/**
 * Summarises the first `columns` columns of some rows of a table, in one pass. It sums differences from the first row,
 * which keeps the digits of a small signal on a large offset.
 */
export function summarizeColumns(table: Float64Array, stride: number, columns: number, rows: Int32Array): Summary[] {
  const first = table.slice(rows[0] * stride, rows[0] * stride + columns);
  const [lows, highs] = [first.slice(), first.slice()];
  const [sums, squares] = [new Float64Array(columns), new Float64Array(columns)];
  const count = rows.length;
  for (let index = 1; index < count; index++) {
    for (let column = 0, at = rows[index] * stride; column < columns; column++, at++) {
      const value = table[at];
      const difference = value - first[column];
      sums[column] += difference;
      squares[column] += difference * difference;
      if (value < lows[column]) lows[column] = value;
      else if (value > highs[column]) highs[column] = value;
    }
  }
  return Array.from(first, (origin, column) => {
    const shift = sums[column] / count;
    const variance = Math.max(0, squares[column] / count - shift * shift);
    return { count, mean: origin + shift, variance, low: lows[column], high: highs[column] };
  });
}
