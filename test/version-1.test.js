// What was stored in format version 1 opens, acts the same and resumes. The fixtures were made by commit 47b04fb.
import { cpSync, existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { loadPolicy } from "policygrad";
import { describe, expect, test } from "vitest";
import { policygrad, ROOT, scratch } from "./support/command.js";
import { BACKENDS } from "./support/internals.js";
import { readLog } from "./support/runs.js";

const FIXTURES = join(ROOT, "test/fixtures/version-1");
const readJson = (...path) => JSON.parse(readFileSync(join(FIXTURES, ...path)));

function copyFixtures() {
  const folder = scratch();
  cpSync(FIXTURES, folder, { recursive: true });
  return folder;
}

/** The same value, with each number matched to five decimals. */
function nearly(value) {
  if (typeof value === "number") return expect.closeTo(value, 5);
  if (Array.isArray(value)) return value.map(nearly);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, nearly(item)]));
}

const RUNS = [
  [
    "masks and a dict",
    "run",
    { decisions: readJson("actions.json"), next: { steps: 1280, meanReturn: readJson("next-report.json").meanReturn } },
  ],
  ...[
    ["a GRU", "memory"],
    ["players and a pool", "seats"],
    ["agents and action features", "world"],
    ["a policy to start from", "fine-tuned"],
    ["the blas backend", "blas"],
  ].map(([kind, name]) => [kind, `${name}/run`, readJson(name, "expected.json")]),
];

describe.each(RUNS)("a run with %s", (_, run, { decisions, next }) => {
  test("has a policy that gives the actions that it gave", async () => {
    const policy = await loadPolicy(readFileSync(join(FIXTURES, run, "policy.safetensors")));
    for (const { observation, mask, action, chances } of decisions) {
      expect(policy.probabilities(observation, { mask })).toEqual(nearly(chances));
      expect(policy.act(observation, { mask, greedy: true })).toEqual(nearly(action));
    }
  });

  test.skipIf(run === "blas/run" && !BACKENDS.includes("blas"))("evaluates, and resumes where it stopped", async () => {
    const folder = copyFixtures();
    const before = readLog(join(folder, run));
    expect((await policygrad(folder, `eval ${run}`)).status).toBe(0);
    const { lines, stderr, result } = await policygrad(folder, `resume ${run} --json`);
    expect([stderr, result().stoppedBy]).toEqual(["", "steps"]);
    // The first batch is played by the stored policy, normaliser and opponents, in the episodes that were under way.
    const { steps, episodes, meanReturn } = next;
    expect(lines()[0]).toMatchObject(nearly({ steps, meanReturn, ...(episodes && { episodes }) }));
    expect(readLog(join(folder, run)).slice(0, before.length)).toEqual(before);
    expect(existsSync(join(folder, run, "best.safetensors"))).toBe(true);
  });
});

test("a sweep keeps its trials and its ranking", async () => {
  const folder = join(copyFixtures(), "sweep");
  const { stderr, result } = await policygrad(folder, "sweep sweep.yaml --out out --json");
  expect(stderr).toContain("2 of 2 trials are done already");
  const scores = (ranking) => ranking.map(({ varied, score }) => [varied, score]);
  expect(scores(result().ranking)).toEqual(scores(readJson("sweep/out/ranking.json")));
});
