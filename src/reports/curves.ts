// Turns progress logs of any length into curves with a bounded number of points.
import { mean } from "../base/statistics.js";
import type { Columns, Line } from "./plot.js";

/** Downsamples a log to at most `maxRows` rows. Each row is the mean over an equal range of steps. */
export function downsample(columns: Columns, maxRows: number, total = columns.steps?.at(-1) ?? 0): Columns {
  const bins = new Map<number, number[]>();
  for (const [row, steps] of (columns.steps ?? []).entries()) {
    const bin = Math.ceil((maxRows * (steps ?? 0)) / (total || 1));
    if (!bins.get(bin)?.push(row)) bins.set(bin, [row]);
  }
  const average = (column: Columns[string], rows: number[]): number | null => {
    const values = rows.map((row) => column[row]).filter((value) => value !== null);
    return values.length > 0 ? mean(values) : null;
  };
  return Object.fromEntries(
    Object.entries(columns).map(([name, column]) => [name, [...bins.values()].map((rows) => average(column, rows))]),
  );
}

/** Averages a field over runs, with a band from the minimum to the maximum. A run is left out after its last step. */
export function acrossRuns(runs: readonly Columns[], field: string): Pick<Line, "x" | "y" | "band"> | undefined {
  const curves = runs
    .map(({ steps, [field]: column = [] }) =>
      column.flatMap((y, row) => (y === null ? [] : [{ x: steps[row] as number, y }])),
    )
    .filter((curve) => curve.length > 0);
  if (curves.length === 0) return undefined;
  const longest = curves.reduce((one, other) => (other[other.length - 1].x > one[one.length - 1].x ? other : one));
  const samples = longest.map(({ x }) =>
    curves.flatMap((curve) => {
      const next = curve.findIndex((point) => point.x >= x);
      if (next <= 0) return next === 0 ? [curve[0].y] : [];
      const [before, after] = [curve[next - 1], curve[next]];
      return [before.y + ((after.y - before.y) * (x - before.x)) / (after.x - before.x)];
    }),
  );
  // Round the values to keep the page small, but keep four digits of their range, however large their offset is.
  const [low, high] = [samples.map((values) => Math.min(...values)), samples.map((values) => Math.max(...values))];
  const [min, max] = [Math.min(...low), Math.max(...high)];
  const digits = 5 + Math.log10(Math.max(Math.abs(min), Math.abs(max)) / (max - min) || 1);
  const round = (value: number): number => Number(value.toPrecision(Math.min(Math.floor(digits), 15)));
  return {
    x: longest.map(({ x }) => Math.round(x)),
    y: samples.map((values) => round(mean(values))),
    band: curves.length > 1 ? [low.map(round), high.map(round)] : undefined,
  };
}
