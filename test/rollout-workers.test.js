// Collecting on several threads. These runs have batches and budgets that are large enough for it to start.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { resume, train } from "policygrad";
import { expect, test, vi } from "vitest";
import { ROOT, scratch } from "./support/command.js";
import { stopAfter } from "./support/runs.js";

const env = join(ROOT, "test/support/threaded.js");
const LARGE = { env, steps: 1e7, envs: 37, hidden: [8] };

/** Trains for some updates. Returns the policy, the reports without timings, and the share of steps that workers took. */
async function outcomeOf(start, updates = 4) {
  const [stop, reports] = [new AbortController(), []];
  let onWorkers = 0;
  const onReport = ({ seconds: _, stepsPerSecond: _speed, metrics: { worker, ...metrics }, ...report }) => {
    onWorkers = worker;
    if (reports.push({ ...report, metrics }) === updates) stop.abort();
  };
  const { policy } = await start({ onReport, signal: stop.signal });
  return { onWorkers, same: [policy.toBytes(), reports] };
}

test.each([
  ["drift", {}],
  ["mixed", { memory: 5, algorithm: "a2c", rolloutSteps: 128 }],
  ["drift", { algorithm: "reinforce", episodesPerUpdate: 100 }],
  ["nim", { randomOpening: 2, steps: 2e6 }],
  ["nim", { opponent: "random", opponentShare: 0.5, episodesPerUpdate: 400 }],
  ["nursery", { memory: 4, rolloutSteps: 111 }],
  ["pension", { rolloutSteps: 111 }],
])("any number of threads collects the same bits: %s, %o", async (name, options) => {
  const on = (threads) => outcomeOf((more) => train({ ...LARGE, envOptions: { name }, ...options, threads, ...more }));
  const [one, three] = [await on(1), await on(3)];
  expect([one.onWorkers, Math.round(3 * three.onWorkers)]).toEqual([0, 2]);
  expect(three.same).toEqual(one.same);
});

test("a run is resumed exactly, whatever the numbers of threads before and after", async () => {
  const request = { ...LARGE, envOptions: { name: "nim" }, memory: 3 };
  const whole = await outcomeOf((more) => train({ ...request, threads: 1, out: join(scratch(), "run"), ...more }));
  const out = join(scratch(), "run");
  await outcomeOf((more) => train({ ...request, threads: 2, out, ...more }), 2);
  const rest = await outcomeOf((more) => resume(out, { threads: 3, ...more }), 2);
  expect(rest.onWorkers).toBeGreaterThan(0.5);
  expect(rest.same[0]).toEqual(whole.same[0]);
});

test.each([
  ["it returns promises", { envOptions: { fault: "async" } }],
  ["the run is short", { steps: 20_000 }],
  ["the opponent is a function", { envOptions: { name: "nim" }, opponent: () => 1 }],
])("an environment stays on the main thread, with the same result, if %s", async (_, options) => {
  const on = (threads) => outcomeOf((more) => train({ ...LARGE, ...options, threads, ...more }), 2);
  expect(await on(2)).toEqual(await on(1));
});

test.each([
  ["create", /cannot run on several.*not on a worker/],
  ["prize", /cannot run on several.*plays differently on another thread/],
])(
  "an environment that is not the same on a worker (%s) stays on the main thread, with a notice",
  async (fault, notice) => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const { onWorkers } = await outcomeOf((more) => train({ ...LARGE, envOptions: { fault }, threads: 2, ...more }), 2);
    expect([onWorkers, warn.mock.calls]).toEqual([0, [[expect.stringMatching(notice)]]]);
    warn.mockRestore();
  },
);

test("no two open copies have the same index, and all are closed when the run is stopped", async () => {
  const log = join(scratch(), "log");
  await train({ ...LARGE, envOptions: { log }, threads: 2, ...stopAfter(10_000) });
  const lines = readFileSync(log, "utf8").trim().split("\n");
  for (let index = 0; index < LARGE.envs; index++)
    expect(
      lines
        .filter((line) => line.endsWith(` ${index}`))
        .join()
        .replaceAll(` ${index}`, ""),
    ).toMatch(/^open,close(,open,close)+$/);
});

test("a worker's copies are closed when the run is stopped in the middle of a slow round", async () => {
  const [log, stop] = [join(scratch(), "log"), new AbortController()];
  const lines = (word) => readFileSync(log, "utf8").split(word).length - 1;
  const running = train({ ...LARGE, envOptions: { fault: "slow", log }, threads: 2, signal: stop.signal });
  await vi.waitUntil(() => existsSync(log) && lines("slow") > 0, 60_000);
  stop.abort();
  await running;
  expect(lines("close")).toBe(lines("open"));
});

test.each([
  ["throw", /copy 19, step 50 .*step\(\) threw: boom/],
  ["loop", /copy 19: its worker is stuck: it did not return within 1 s/],
])("a fault on a worker (%s) fails the run, and names the copy", async (fault, message) => {
  await expect(train({ ...LARGE, envOptions: { fault }, threads: 2, stepTimeout: 1 })).rejects.toThrow(message);
});
