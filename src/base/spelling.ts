import { UsageError } from "./errors.js";

/** The known name that `typed` is most likely a misspelling of, if any is close. */
export function closestName(typed: string, known: readonly string[]): string | undefined {
  const plain = (name: string): string => name.toLowerCase().replace(/[-_ ]/g, "");
  let closest: string | undefined;
  let least = typed.length > 5 ? 3 : 2;
  for (const name of known) {
    const distance = editDistance(plain(typed.slice(0, 100)), plain(name));
    if (distance < least) [closest, least] = [name, distance];
  }
  return closest;
}

/** A suggestion to append to an error about an unknown name, or "" if no known name is close. */
export function didYouMean(typed: string, known: readonly string[]): string {
  const closest = closestName(typed, known);
  return closest ? ` Did you mean "${closest}"?` : "";
}

export function refuseUnknownKeys(record: object, known: readonly string[], what: string): void {
  for (const key of Object.keys(record)) {
    if (known.includes(key)) continue;
    throw new UsageError(
      `Unknown ${what} "${key}".${didYouMean(key, known) || (known.length > 0 ? ` Use: ${known.join(", ")}.` : " There are none.")}`,
    );
  }
}

/** The fewest insertions, deletions, changes and swaps of neighbours that turn one word into the other. */
function editDistance(from: string, to: string): number {
  const table = Array.from({ length: from.length + 1 }, (_, row) => [row]);
  table[0] = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (let row = 1; row <= from.length; row++) {
    for (let column = 1; column <= to.length; column++) {
      const swapped = row > 1 && column > 1 && from[row - 1] === to[column - 2] && from[row - 2] === to[column - 1];
      table[row][column] = Math.min(
        table[row - 1][column] + 1,
        table[row][column - 1] + 1,
        table[row - 1][column - 1] + Number(from[row - 1] !== to[column - 1]),
        swapped ? table[row - 2][column - 2] + 1 : Infinity,
      );
    }
  }
  return table[from.length][to.length];
}
