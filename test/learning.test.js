// Every learning claim holds for each of several seeds, on episodes that training never saw.
import { evaluate, solvePolicy, train } from "policygrad";
import {
  acrobot,
  cartpole,
  driving,
  mountainCar,
  mountainCarContinuous,
  offsetBandit,
  pendulum,
  shortCorridor,
} from "policygrad/envs";
import { expect, test } from "vitest";
import { scoresOf, tasks } from "./support/tasks.js";

const SEEDS = [1, 2, 3, 4, 5];

test.each(["ppo", "a2c", "reinforce"])("%s reaches 475 on CartPole", async (algorithm) => {
  for (const seed of SEEDS)
    expect((await train({ env: cartpole(), algorithm, seed, stopAt: 475 })).stoppedBy).toBe("stopAt");
});

test("ppo passes −200 on Pendulum", async () => {
  for (const seed of SEEDS) {
    const { policy } = await train({ env: pendulum(), seed });
    expect((await evaluate({ policy, env: pendulum(), episodes: 200 })).meanReturn).toBeGreaterThan(-200);
  }
});

// `bench/defaults.js` scores all the tasks, at full length.
const AWKWARD = ["furnace", "tweezers", "corner", "key-door", "sorter", "salary"];

test.each(AWKWARD)("the defaults learn %s, to nine tenths of the way from chance to a good rule", async (name) => {
  const task = tasks.find(({ env }) => env.name === name);
  expect(Math.min(...(await scoresOf(task, SEEDS.slice(0, 3), { steps: 100_000 })))).toBeGreaterThan(0.9);
});

test.each(["ppo", "a2c", "reinforce"])(
  "%s settles at p = 0.586 in the short corridor, ahead of ε-greedy",
  async (algorithm) => {
    for (const seed of SEEDS) {
      const { policy } = await train({ env: shortCorridor(), algorithm, seed });
      expect(Math.abs(policy.probabilities(0)[1] - 0.586)).toBeLessThan(0.05);
      expect(solvePolicy(shortCorridor(), policy).objective).toBeGreaterThan(-12);
    }
  },
);

test("the book's REINFORCE climbs the short corridor from p = 0.05", async () => {
  const book = { preset: "textbook", algorithm: "reinforce", hidden: [], bias: false, episodesPerUpdate: 1 };
  for (const seed of SEEDS) {
    const start = { initialParameters: [Math.log(19), 0], learningRate: 2 ** -13, steps: 100_000 };
    const { policy } = await train({ env: shortCorridor(), ...book, ...start, seed });
    expect(solvePolicy(shortCorridor(), policy).objective).toBeGreaterThan(-12.5);
  }
});

test.each([1e4, 1e9])(
  "at an offset of %d, the mean baseline learns the bandit, and no baseline does not",
  async (offset) => {
    const table = { preset: "textbook", algorithm: "reinforce", hidden: [], bias: false, learningRate: 1, steps: 4000 };
    const chances = (baseline) =>
      Promise.all(
        Array.from({ length: 20 }, async (_, seed) => {
          const { policy } = await train({ env: offsetBandit({ offset }), ...table, baseline, seed });
          return policy.probabilities(0)[0];
        }),
      );
    expect(Math.min(...(await chances("mean")))).toBeGreaterThan(0.99);
    expect((await chances("none")).filter((chance) => chance < 0.5).length).toBeGreaterThan(4);
  },
);

test("a random driver crashes within seconds", async () => {
  const { meanLength, metrics } = await evaluate({ policy: "random", env: driving() });
  expect([meanLength < 40, metrics.finished]).toEqual([true, 0]);
});

// `bench/driving.js` has five seeds, REINFORCE and continuous steering.
test("the trained driver finishes 95% of unseen roads", async () => {
  const env = driving();
  for (const seed of SEEDS.slice(0, 2)) {
    const { policy } = await train({ env, seed });
    expect((await evaluate({ policy, env, episodes: 1000 })).metrics.finished).toBeGreaterThanOrEqual(0.95);
  }
});

test.each([
  ["acrobot", acrobot, -100],
  ["mountain-car", mountainCar, -110],
  ["mountain-car-continuous", mountainCarContinuous, 90],
])("ppo passes Gymnasium's threshold on %s", async (_, make, threshold) => {
  for (const seed of SEEDS.slice(0, 3)) {
    const { policy } = await train({ env: make(), seed });
    expect((await evaluate({ policy, env: make(), greedy: true })).meanReturn).toBeGreaterThan(threshold);
  }
});
