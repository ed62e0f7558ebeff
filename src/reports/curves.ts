// Logs of any length, as curves of a bounded size.
import { mean } from "../base/statistics.js";
import type { Columns, Line } from "./plot.js";

/** A log in at most `most` rows, each the mean over an equal stretch of steps. */
export function condense(columns: Columns, most: number, total = columns.steps?.at(-1) ?? 0): Columns {
  const stretches = new Map<number, number[]>();
  for (const [row, steps] of (columns.steps ?? []).entries()) {
    const stretch = Math.ceil((most * (steps ?? 0)) / (total || 1));
    if (!stretches.get(stretch)?.push(row)) stretches.set(stretch, [row]);
  }
  const average = (column: Columns[string], rows: number[]): number | null => {
    const values = rows.map((row) => column[row]).filter((value) => value !== null);
    return values.length > 0 ? mean(values) : null;
  };
  return Object.fromEntries(
    Object.entries(columns).map(([name, column]) => [
      name,
      [...stretches.values()].map((rows) => average(column, rows)),
    ]),
  );
}

/** The mean of a field over several runs, in a band from the lowest to the highest. A run counts as far as it got. */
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
  // Four digits of what varies, however large an offset it sits on.
  const [low, high] = [samples.map((values) => Math.min(...values)), samples.map((values) => Math.max(...values))];
  const [least, most] = [Math.min(...low), Math.max(...high)];
  const digits = 5 + Math.log10(Math.max(Math.abs(least), Math.abs(most)) / (most - least) || 1);
  const short = (value: number): number => Number(value.toPrecision(Math.min(Math.floor(digits), 15)));
  return {
    x: longest.map(({ x }) => Math.round(x)),
    y: samples.map((values) => short(mean(values))),
    band: curves.length > 1 ? [low.map(short), high.map(short)] : undefined,
  };
}
