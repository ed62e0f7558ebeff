import { formatCount, formatNumber, formatShare } from "../base/format.js";
import type { Report } from "../training/progress.js";

/** Replaces control characters, so that text from a user cannot send escape sequences to the terminal. */
export function sanitize(text: string): string {
  return text.replace(/\p{Cc}/gu, "�");
}

/** Quotes a path, if needed, so that a shell reads it as one argument. */
export function shellQuote(path: string): string {
  const word = path.startsWith("-") ? `./${path}` : path;
  if (/^[\w./:=@+-]+$/.test(word)) return word;
  if (process.platform !== "win32") return `'${word.replaceAll("'", "'\\''")}'`;
  // cmd.exe supports only double quotes. Inside them a quote is doubled, and so are the backslashes just before any quote.
  return `"${word.replace(/\\+(?="|$)/g, "$&$&").replaceAll('"', '""')}"`;
}

/** Joins the parts that are not empty or false. */
export function joinPresent(parts: readonly (string | false | null | undefined)[], separator = "\n"): string {
  return parts.filter(Boolean).join(separator);
}

export function formatTable(rows: readonly (readonly string[])[]): string {
  const widths = rows[0].map((_, column) => rows.reduce((widest, row) => Math.max(widest, row[column].length), 0));
  return rows
    .map((row) =>
      row
        .map((cell, column) => sanitize(cell).padEnd(widths[column]))
        .join("  ")
        .trimEnd(),
    )
    .join("\n");
}

export function formatMetrics(metrics: Record<string, number>): string {
  return Object.entries(metrics)
    .slice(0, 8)
    .map(([name, value]) => `${sanitize(name)} ${formatNumber(value)}`)
    .join(", ");
}

/** Formats a win rate, with the number of games if that is known: "won 38 of 40 games (95%)". */
export function describeWins(winRate: number, games = 0): string {
  if (games === 0) return `won ${formatShare(winRate)}`;
  return `won ${formatCount(winRate * games)} of ${formatCount(games)} games (${formatShare(winRate)})`;
}

export function describeReturn(report: Report): string {
  const { meanReturn, meanLength, meanReward, episodes } = report;
  const { winRate, gamesAgainstRandom, returnAgainstRandom = 0, rating } = report;
  if (winRate !== undefined)
    return `rating ${rating}  against random: ${describeWins(winRate, gamesAgainstRandom)}, return ${formatNumber(returnAgainstRandom)}`;
  if (meanReturn === null)
    return `no episode has ended${episodes > 0 ? " lately" : ""}; reward per step ${formatNumber(meanReward)}`;
  return `return ${formatNumber(meanReturn)}  length ${formatNumber(meanLength)}`;
}

/** Hides the password of each URL in `text`. An error message may quote a queue's URL that was typed in the wrong place. */
export function redactPasswords(text: string): string {
  return text.replace(/(:\/\/[^\s:/]*:)\S*@/g, "$1…@");
}
