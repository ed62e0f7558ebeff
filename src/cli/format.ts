import { formatCount, formatNumber, formatShare } from "../base/format.js";
import type { Report } from "../training/progress.js";

/** A user's text, with nothing in it that a terminal would obey. */
export function plain(text: string): string {
  return text.replace(/\p{Cc}/gu, "�");
}

/** A path as one word of a command that can be pasted into a shell. */
export function shellWord(path: string): string {
  const word = path.startsWith("-") ? `./${path}` : path;
  if (/^[\w./:=@+-]+$/.test(word)) return word;
  if (process.platform !== "win32") return `'${word.replaceAll("'", "'\\''")}'`;
  // cmd.exe knows only double quotes. Inside them a quote is doubled, and so are the backslashes just before any quote.
  return `"${word.replace(/\\+(?="|$)/g, "$&$&").replaceAll('"', '""')}"`;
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

/** A rate with its sample size, if that is known: "won 38 of 40 games (95%)". */
export function describeWins(winRate: number, games = 0): string {
  if (games === 0) return `won ${formatShare(winRate)}`;
  return `won ${formatCount(winRate * games)} of ${formatCount(games)} games (${formatShare(winRate)})`;
}

export function describeReturn({
  meanReturn,
  meanLength,
  meanReward,
  winRate,
  gamesAgainstRandom,
  episodes,
  returnAgainstRandom = 0,
  rating,
}: Report): string {
  if (winRate !== undefined)
    return `rating ${rating}  against random: ${describeWins(winRate, gamesAgainstRandom)}, return ${formatNumber(returnAgainstRandom)}`;
  if (meanReturn === null)
    return `no episode has ended${episodes > 0 ? " lately" : ""}; reward per step ${formatNumber(meanReward)}`;
  return `return ${formatNumber(meanReturn)}  length ${formatNumber(meanLength)}`;
}

/** For a message that repeats a URL that was typed in the wrong place. */
export function withoutPasswords(text: string): string {
  return text.replace(/(:\/\/[^\s:/]*:)\S*@/g, "$1…@");
}
