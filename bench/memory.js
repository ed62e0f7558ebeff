// Resident memory over many calls in one process, with observations of 10,000 numbers.
// Usage: node bench/memory.js [calls] [workload…]
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { check, createAgent, evaluate, loadPolicy, sweep, train } from "policygrad";
import { printTable, run } from "./measure.js";

const WIDE = `const observation = new Float32Array(10_000);
export default {
  name: "wide",
  observationSpace: { type: "box", low: 0, high: 1, shape: [observation.length] },
  actionSpace: { type: "discrete", n: 2 },
  maxSteps: 50,
  create: () => ({ reset: () => observation, step: () => ({ observation, reward: 1, terminated: false }) }),
};`;
const OPTIONS = { steps: 1, hidden: [4], epochs: 1 };

/** Makes a workload of `count` calls from what prepares one call. */
const repeated = (prepare) => async (context, count, note) => {
  const call = await prepare(context);
  for (let done = 0; done < count; done++) note(await call());
};

const WORKLOADS = {
  train: repeated(
    ({ env }) =>
      () =>
        train({ env, ...OPTIONS, threads: 1 }),
  ),
  "train, 2 threads": repeated(
    ({ env }) =>
      () =>
        train({ env, ...OPTIONS, threads: 2 }),
  ),
  evaluate: repeated(async ({ env }) => {
    const { policy } = await train({ env, ...OPTIONS, rolloutSteps: 4 });
    return () => evaluate({ env, policy, envs: 64, episodes: 64, maxSteps: 4 });
  }),
  check: repeated(
    ({ env }) =>
      () =>
        check({ env: { ...env, maxSteps: 2 } }),
  ),
  createAgent: repeated(({ env }) => async () => {
    const agent = await createAgent({ env, hidden: [4] });
    await agent.sample(4);
    await agent.close();
  }),
  "loadPolicy and act": repeated(async ({ env }) => {
    const bytes = (await train({ env, ...OPTIONS, rolloutSteps: 4 })).policy.toBytes();
    return async () => (await loadPolicy(bytes)).act(new Float32Array(10_000));
  }),
  "a sweep's trials": ({ url, folder }, seeds, onTrial) =>
    sweep({
      env: url,
      options: OPTIONS,
      episodes: 2,
      grid: { gamma: [0.9] },
      seeds,
      concurrency: 1,
      out: join(folder, "sweep"),
      onTrial,
    }),
};

/** Prints the megabytes that were resident after each call. */
async function measure(name, calls) {
  const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
  try {
    const url = pathToFileURL(join(folder, "wide.mjs"));
    writeFileSync(url, WIDE);
    const resident = [];
    const note = () => resident.push(Math.round(process.memoryUsage.rss() / 1e6));
    await WORKLOADS[name]({ env: (await import(url)).default, url: url.href, folder }, calls, note);
    console.log(JSON.stringify({ resident }));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

const [first = "200", ...rest] = process.argv.slice(2);
if (first === "--measure") await measure(rest[0], Number(rest[1]));
else {
  const rows = [];
  for (const name of rest.length > 0 ? rest : Object.keys(WORKLOADS)) {
    const { resident } = await run(process.execPath, "bench/memory.js", "--measure", name, first);
    const quarter = (index) => resident.slice((index * resident.length) / 4, ((index + 1) * resident.length) / 4);
    rows.push([name, resident[0], ...[0, 1, 2, 3].map((index) => Math.max(...quarter(index)))]);
  }
  const head = ["Call", "After the first", "Most in the first quarter", "Second", "Third", "Last"];
  printTable(`Resident megabytes over ${first} calls`, head, rows);
}
