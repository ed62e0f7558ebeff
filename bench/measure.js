// What the benchmarks share: running contenders in turn, and printing what they gave.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { promisify } from "node:util";
import { python } from "../scripts/python.js";

// The peers do not normalise, so neither do we when we are timed beside them.
const PLAIN = { normalizeObservations: false, normalizeRewards: false };

export const workloads = Object.fromEntries(
  Object.entries(JSON.parse(readFileSync("bench/peers/workloads.json"))).map(([name, options]) => [
    name,
    { ...options, ...PLAIN },
  ]),
);

/** Runs a program to its end, without the settings that would slow OpenBLAS or the start of Node.
 * Gives the JSON of its last line, and the seconds of the whole process as `wall`. */
export async function run(program, ...words) {
  const { OPENBLAS_CORETYPE: _type, OPENBLAS_L2_SIZE: _size, NODE_EXTRA_CA_CERTS: _certificates, ...env } = process.env;
  const started = performance.now();
  const { stdout } = await promisify(execFile)(program, words.map(String), { env, maxBuffer: 2 ** 30 });
  return { wall: (performance.now() - started) / 1000, ...JSON.parse(stdout.trim().split("\n").at(-1)) };
}

export const peer = (script, ...words) => run(python("peers"), `bench/peers/${script}.py`, ...words);

/** Our trainer, held to the first `cores` processors as the peers are. */
export function ours(options, seconds, cores) {
  const pinned = cores ? ["taskset", "--cpu-list", `0-${cores - 1}`] : [];
  return run(...pinned, process.execPath, "bench/ours.js", JSON.stringify(options), seconds);
}

export function median(values) {
  const sorted = values.toSorted((one, other) => one - other);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

/** Runs each contender once a round, so that a drift in the machine's speed falls on all. Gives each field's median. */
export async function interleave(contenders, rounds) {
  const results = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 1; round <= rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) results[name].push(await contender(round));
  }
  const summarize = (runs) =>
    mapValues(runs[0], (first, field) => (typeof first === "number" ? median(runs.map((one) => one[field])) : first));
  return mapValues(results, summarize);
}

export const mapValues = (record, change) =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
export const figure = (value) => `${Number(value.toPrecision(3))}`;
export const ratio = (above, below) => `${figure(above / below)}×`;

/** Prints a table in Markdown, as the docs have it. */
export function printTable(title, head, rows) {
  const lines = [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`);
  console.log(`\n### ${title}\n\n${lines.join("\n")}`);
}
