// `progress.csv`: a row for each logged update.
import { appendFileSync, existsSync } from "node:fs";
import { PolicygradError } from "../../base/errors.js";
import { readUserText } from "../files/read.js";
import { writeAtomically } from "../files/write.js";

/** One update's statistics, by name. The first is `steps`. A null is written as an empty cell. */
export type Row = Record<string, number | null>;

export class ProgressLog {
  private columns: string[] = [];
  private pending: string[] = [];
  /** How many columns the file has. */
  private width = 0;

  /** Drops the rows after `steps`, which a resumed run will write again, and an incomplete last row. */
  constructor(
    private readonly path: string,
    steps: number,
  ) {
    const { names, rows } = readLines(path);
    if (names.length === 0) return;
    this.columns = names;
    this.rewrite(rows.filter((row) => Number.parseFloat(row) <= steps));
  }

  add(row: Row): void {
    for (const name in row) if (!this.columns.includes(name)) this.columns.push(name);
    this.pending.push(this.columns.map((name) => row[name]).join(","));
  }

  /** A metric may first appear late, and then every row gains a column. */
  flush(): void {
    const { pending } = this;
    this.pending = [];
    if (this.columns.length > this.width) this.rewrite([...readLines(this.path).rows, ...pending]);
    else if (pending.length > 0) appendFileSync(this.path, `${pending.join("\n")}\n`);
  }

  private rewrite(rows: readonly string[]): void {
    const { columns } = this;
    // A user's metric names start with "metrics.", so a spreadsheet cannot read any cell as a formula.
    const header = columns.map((name) => (/^[\w.]+$/.test(name) ? name : `"${name.replaceAll('"', '""')}"`));
    const padded = rows.map((row) => row + ",".repeat(Math.max(0, columns.length - row.split(",").length)));
    writeAtomically(this.path, `${[header.join(","), ...padded].join("\n")}\n`);
    this.width = columns.length;
  }
}

/** Reads a log as columns. The result is empty if the run has not logged yet. */
export function readProgress(path: string): Record<string, (number | null)[]> {
  const { names, rows } = readLines(path);
  const cells = rows.map((row) => row.split(",").map((cell) => Number.parseFloat(cell)));
  return Object.fromEntries(
    names.map((name, column) => [name, cells.map((row) => (Number.isFinite(row[column]) ? row[column] : null))]),
  );
}

/** Reads the column names and the rows, ignoring an incomplete last line. */
function readLines(path: string): { names: string[]; rows: string[] } {
  const [header, ...rows] = existsSync(path)
    ? readUserText(path, "log", 2 ** 28)
        .split(/\r?\n/)
        .slice(0, -1)
    : [];
  if (header === undefined) return { names: [], rows };
  if (!header.startsWith("steps,"))
    throw new PolicygradError(`${path} was saved in another form. Move it away, and the log goes on in a new one.`);
  const names = [...header.matchAll(/"((?:[^"]|"")*)"|[^,]+/g)].map(
    ([plain, quoted]) => quoted?.replaceAll('""', '"') ?? plain,
  );
  return { names, rows };
}
