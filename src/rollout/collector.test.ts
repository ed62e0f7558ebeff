import { box, discrete, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, drift, numbers, wrap } from "../../test/support/envs.js";
import { openTrainer } from "../../test/support/internals.js";
import { expectClose } from "../../test/support/numbers.js";
import { pick } from "./rollout-buffer.js";

async function collect(env, options) {
  const { rollout, collect } = await openTrainer(env, { envs: 1, ...options });
  await collect();
  return rollout;
}

const bytesAfter = async (env, options) =>
  (await train({ env, steps: 4000, hidden: [8], ...options })).policy.toBytes();

test("F4, F15: a reset is no step, and a reused array rewrites nothing", async () => {
  const state = [0];
  const reusing = counter({
    create: () => ({
      reset: () => state.fill(0),
      step: () => ({ observation: state.fill(state[0] + 1), reward: 1, terminated: false }),
    }),
  });
  for (const env of [counter(), reusing]) {
    const { columns, rows, segments } = await collect(env, { rolloutSteps: 6 });
    expect([...pick(columns.observations, rows)]).toEqual([0, 1, 2, 0, 1, 2]);
    expect([...pick(columns.rewards, rows)]).toEqual([1, 1, 1, 1, 1, 1]);
    expect(segments.map(({ finalRow }) => columns.observations[finalRow])).toEqual([3, 3]);
  }
});

test("F9: the environment gets the clipped action, and the batch keeps the sample", async () => {
  const given = [];
  const change = (result, { action }) => given.push(action) && result;
  const env = counter({ actionSpace: box({ low: -1, high: 1, shape: [2] }), change });
  const { columns, rows } = await collect(env, { rolloutSteps: 50, std: 1 });
  const samples = [...rows].map((row) => [...columns.samples.subarray(2 * row, 2 * row + 2)]);
  expect(Math.max(...samples.flat())).toBeGreaterThan(1);
  expect(given).toEqual(samples.map((sample) => sample.map((value) => Math.max(-1, Math.min(1, value)))));
  expectClose(
    pick(columns.logProbabilities, rows),
    samples.map(([x, y]) => -(x * x + y * y) / 2 - Math.log(2 * Math.PI)),
  );
});

test("F10: a discrete action starts at its start", async () => {
  const given = new Set();
  const env = counter({
    actionSpace: discrete(3, { start: -1 }),
    change: (result, { action }) => given.add(action) && result,
  });
  await collect(env, { rolloutSteps: 100 });
  expect(given).toEqual(new Set([-1, 0, 1]));
});

test("F14: unbounded actions are passed on as they are", async () => {
  const { columns } = await collect(counter({ actionSpace: numbers(2) }), { rolloutSteps: 20 });
  expect(columns.actions).toEqual(columns.samples);
  expect(columns.actions.every(Number.isFinite)).toBe(true);
});

test("F16: an environment that edits its action changes nothing", async () => {
  const env = drift({ continuous: true });
  const editing = wrap(env, ({ step }) => ({ step: (action) => [step(action), action.fill(0)][0] }));
  expect(await bytesAfter(editing)).toEqual(await bytesAfter(env));
});

test("F28: each episode of each copy and seed has a stream of its own", async () => {
  const draws = [];
  const env = wrap(counter(), ({ reset }, { random }) => ({ reset: () => draws.push(random()) && reset() }));
  for (const seed of [1, 2]) await collect(env, { envs: 4, rolloutSteps: 8, seed });
  expect(new Set(draws).size).toBe(2 * 4 * 3);
  expect(draws.length).toBe(2 * 4 * 3);
});

test.each(["ppo", "reinforce"])("%s learns the same from an environment that returns promises", async (algorithm) => {
  const later = wrap(drift(), ({ reset, step }) => ({
    reset: async () => reset(),
    step: async (action) => step(action),
  }));
  expect(await bytesAfter(later, { algorithm })).toEqual(await bytesAfter(drift(), { algorithm }));
});

test("a batch of whole episodes is the same, however many copies play it", async () => {
  const after = (envs) => bytesAfter(drift(), { algorithm: "reinforce", episodesPerUpdate: 10, envs });
  expect(await after(3)).toEqual(await after(1));
  expect(await after(16)).toEqual(await after(1));
});
