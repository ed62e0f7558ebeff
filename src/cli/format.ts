import type { Report } from "../training/progress.js";

/** Four significant digits, whatever the units; more where a large offset would otherwise hide all change. */
export function formatNumber(value: number | null): string {
  if (value === null) return "-";
  const size = Math.abs(value);
  if (size >= 1e15 || (size < 1e-3 && size > 0)) return value.toExponential(2);
  return `${Number(size >= 1000 ? value.toFixed(2) : value.toPrecision(4))}`;
}

/** Both to the error's second digit, but to no more than seven of the value. */
export function formatWithError(value: number, error: number): string {
  const size = Math.max(Math.abs(value), error);
  if (error === 0) return `${formatNumber(value)} ± 0`;
  if (size < 1e-4 || size >= 1e15) return `${value.toExponential(2)} ± ${error.toExponential(1)}`;
  const decimals = Math.max(
    0,
    Math.min(1 - Math.floor(Math.log10(error)), Math.max(2, 6 - Math.floor(Math.log10(size)))),
  );
  return `${value.toFixed(decimals)} ± ${error.toFixed(decimals)}`;
}

/** With thousands separators. `toLocaleString` would take longer to start than a short run does to finish. */
export function formatCount(count: number): string {
  return `${Math.round(count)}`.replace(/\B(?=(\d{3})+$)/g, ",");
}

export function formatShare(share: number): string {
  return `${Number((100 * share).toFixed(1))}%`;
}

export function formatSeconds(seconds: number): string {
  if (seconds < 60) return `${seconds.toFixed(seconds < 1 ? 2 : 1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60
    ? `${minutes} min ${Math.floor(seconds % 60)} s`
    : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** A user's text, with nothing in it that a terminal would obey. */
export function plain(text: string): string {
  return text.replace(/\p{Cc}/gu, "�");
}

/** A path as one word of a command that can be pasted into a shell. */
export function shellWord(path: string): string {
  const word = path.startsWith("-") ? `./${path}` : path;
  return /^[\w./:@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** Rows in aligned columns. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const widths = rows[0].map((_, column) => rows.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  return rows
    .map((row) =>
      row
        .map((cell, column) => plain(cell).padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function formatMetrics(metrics: Record<string, number>): string {
  return Object.entries(metrics)
    .slice(0, 8)
    .map(([name, value]) => `${plain(name)} ${formatNumber(value)}`)
    .join(", ");
}

export function describeReturn({ meanReturn, meanLength, meanReward, winRate, rating }: Report): string {
  if (winRate !== undefined)
    return `wins ${formatShare(winRate)} against random  rating ${rating}  length ${formatNumber(meanLength)}`;
  if (meanReturn === null) return `no episode has ended; reward per step ${formatNumber(meanReward)}`;
  return `return ${formatNumber(meanReturn)}  length ${formatNumber(meanLength)}`;
}
