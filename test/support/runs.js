import { readFileSync } from "node:fs";
import { join } from "node:path";

/** Settings that interrupt a run once it has taken `steps`. */
export function stopAfter(steps) {
  const stop = new AbortController();
  return { signal: stop.signal, onReport: (report) => report.steps >= steps && stop.abort() };
}

/** The rows of a run's progress.csv, without the timings. */
export function readLog(run) {
  const [header, ...rows] = readFileSync(join(run, "progress.csv"), "utf8")
    .trim()
    .split("\n")
    .map((line) => line.split(","));
  return rows.map((row) =>
    Object.fromEntries(header.map((name, column) => [name, row[column]]).filter(([name]) => !/second/i.test(name))),
  );
}
