// What a run reports about itself is current, unbiased, and says how sure it is.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { check, defineEnv, discrete, evaluate, loadPolicy, train } from "policygrad";
import { expect, test } from "vitest";
import { formatShare } from "../src/base/format.js";
import { policygrad, scratch } from "./support/command.js";
import { counter, wrap } from "./support/envs.js";
import { nim } from "./support/games.js";

/** One step, in which the filled ones of `agents` slots act at once. `pay` gets and gives a list for those. */
function oneShot(agents, filled, pay, fields) {
  const slots = (values) => Array.from({ length: agents }, (_, seat) => values[filled.indexOf(seat)] ?? null);
  const observation = slots(filled.map((_, index) => index));
  return defineEnv({
    name: "one-shot",
    agents,
    observationSpace: discrete(filled.length),
    actionSpace: discrete(3),
    create: ({ random }) => ({
      reset: () => observation,
      step: (actions) => ({
        observation,
        reward: slots(
          pay(
            filled.map((seat) => actions[seat]),
            random,
          ),
        ),
        terminated: true,
      }),
    }),
    ...fields,
  });
}

const higherWins = ([one, other]) => [Math.sign(one - other), Math.sign(other - one)];

test("A10: once episodes stop ending, the old return is no longer reported, and a later one stands alone", async () => {
  const change = (result, { step }) => ({
    ...result,
    reward: step <= 5 ? -100 : 1,
    terminated: step === 5 || step === 2005,
  });
  const returns = [];
  const env = counter({ maxSteps: undefined, change });
  const result = await train({ env, envs: 2, steps: 4200, onReport: ({ meanReturn }) => returns.push(meanReturn) });
  expect([...new Set(returns)]).toEqual([-500, null, 2000]);
  expect([returns.indexOf(null), result.recentEpisodes]).toEqual([4, 2]);
});

test("A11: where returns are noisy, the best policy is no worse than the latest, and its return is unbiased", async () => {
  const env = defineEnv({
    name: "noisy",
    observationSpace: discrete(1),
    actionSpace: discrete(2),
    create: ({ random }) => ({
      reset: () => 0,
      step: (action) => ({ observation: 0, reward: action + 3 * random.normal(), terminated: true }),
    }),
  });
  const [losses, errors] = [[], []];
  for (let seed = 1; seed <= 20; seed++) {
    const out = join(scratch(), "run");
    const { policy, best } = await train({
      env,
      seed,
      out,
      steps: 20_000,
      hidden: [4],
      evalEvery: 1,
      evalEpisodes: 10,
    });
    // The true mean return of a policy is its chance of action 1.
    const [, truth] = (await loadPolicy(readFileSync(join(out, "best.safetensors")))).probabilities(0);
    losses.push(policy.probabilities(0)[1] - truth);
    errors.push((best.meanReturn - truth) / best.standardError);
  }
  const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;
  expect(mean(losses)).toBeLessThan(0.02);
  // The mean of twenty standard normals has a standard deviation of 0.22.
  expect(Math.abs(mean(errors))).toBeLessThan(0.6);
  expect(Math.max(...errors.map(Math.abs))).toBeLessThan(3.5);
});

test("A12: the closing line gives a win rate with its sample size, and never rounds it up to all", async () => {
  const { stdout } = await policygrad(scratch(), "train tic-tac-toe --steps 200000");
  const [won, games] = /it won (\d+) of (\d+) games \([\d.]+%\)/.exec(stdout).slice(1).map(Number);
  expect([games >= 200, won < games]).toEqual([true, true]);
  expect([0, 0.0001, 0.95, 0.9999, 1].map(formatShare)).toEqual(["0%", "0.1%", "95%", "99.9%", "100%"]);
});

test("A13: a zero-sum game that one side always wins is competitive, and check says that a return never changes", async () => {
  const env = oneShot(2, [0, 1], () => [1, -1]);
  expect(await check({ env })).toMatchObject({
    competitive: true,
    findings: [{ problem: "The return of agent 0 never changed, so it has nothing to play for." }],
  });
  expect(await train({ env, steps: 5000 })).toHaveProperty("rating");
  const jittered = oneShot(2, [0, 1], (_, random) => [1 - 0.01 * random(), -1 - 0.01 * random()]);
  const apart = oneShot(2, [0, 1], (_, random) => [10 + random(), random()]);
  expect([(await check({ env: jittered })).competitive, (await check({ env: apart })).competitive]).toEqual([
    true,
    false,
  ]);
});

test.each([[[0, 1]], [[1]]])(
  "A14: with only the slots %j of three filled, the return is that of a filled one",
  async (filled) => {
    const env = oneShot(3, filled, (actions) => actions.map(() => 10));
    expect(await train({ env, opponent: "random", stopAt: 10, out: join(scratch(), "run") })).toMatchObject({
      meanReturn: 10,
      stoppedBy: "stopAt",
    });
  },
);

test("A15: a game in the last two of 64 slots is rated and learned", async () => {
  const env = oneShot(64, [62, 63], higherWins, { competitive: true });
  for (const seed of [1, 2]) {
    const { policy, winRate } = await train({ env, seed, steps: 30_000 });
    const match = await evaluate({ env, policy, opponent: "random", episodes: 300 });
    expect([match.episodes, match.lossRate < 0.02, Math.abs(winRate - 2 / 3) < 0.12]).toEqual([300, true, true]);
  }
});

test("A15: a game in which only one slot is ever filled trains, with no rating", async () => {
  const env = oneShot(3, [2], ([action]) => [action], { competitive: true });
  expect(await train({ env, steps: 5000 })).not.toHaveProperty("rating");
});

test("A16: a game that is run as one copy never opens a second", async () => {
  let copies = 0;
  const env = wrap(nim, () => ({ number: ++copies }));
  await train({ env, envs: 1, steps: 5000, out: join(scratch(), "run") });
  expect(copies).toBe(1);
});

test("A17: an infinite maxSteps is as none", async () => {
  const env = counter({ maxSteps: Infinity });
  const cut = { meanLength: 10_000, cutEpisodes: 2 };
  expect(await evaluate({ env, policy: "random", episodes: 2 })).toMatchObject(cut);
  expect(await evaluate({ env, policy: "random", episodes: 2, maxSteps: Infinity })).toMatchObject(cut);
  expect(await train({ env, algorithm: "reinforce", episodesPerUpdate: 2, steps: 1 })).toMatchObject(cut);
});
