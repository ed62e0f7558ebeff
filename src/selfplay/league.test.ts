import { join } from "node:path";
import { discrete, evaluate, meanBaselines, resume, train } from "policygrad";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/command.js";
import { counter, wrap } from "../../test/support/envs.js";
import { nim, nursery, signal } from "../../test/support/games.js";
import { openTrainer } from "../../test/support/internals.js";
import { readLog, stopAfter } from "../../test/support/runs.js";
import { ratingOf } from "../evaluation/match.js";

const perfect = (sticks) => sticks % 4 || 1;
const SEEDS = [1, 2, 3];

test.each(["ppo", "a2c", "reinforce"])(
  "%s finds the winning move of Nim from every pile, on the defaults",
  async (algorithm) => {
    for (const seed of SEEDS) {
      const { policy, winRate, rating } = await train({ env: nim, algorithm, seed, steps: 100_000 });
      const piles = [1, 2, 3, 5, 6, 7, 9, 10, 11, 13, 14, 15];
      const moves = piles.map((sticks) =>
        policy.act(sticks, { greedy: true, mask: [1, 2, 3].map((taken) => taken <= sticks) }),
      );
      expect(moves).toEqual(piles.map(perfect));
      expect(winRate).toBeGreaterThan(0.8);
      expect(rating).toBeGreaterThan(250);
    }
  },
);

test("rock-paper-scissors ends near a third each, where with no anchor it circles out to the edge", async () => {
  const step = ([own, other]) => {
    const pay = [0, 1, -1][(own - other + 3) % 3];
    return { observation: [0, 0], reward: [pay, -pay], terminated: true };
  };
  const spaces = { observationSpace: discrete(1), actionSpace: discrete(3) };
  const env = { name: "hands", agents: 2, ...spaces, create: () => ({ reset: () => [0, 0], step }) };
  const rarest = async (options) => Math.min(...(await train({ env, ...options })).policy.probabilities(0));
  for (const seed of SEEDS) expect(await rarest({ seed })).toBeGreaterThan(0.2);
  expect(await rarest({ anchor: 0 })).toBeLessThan(0.1);
});

test("a cooperative game has no pool and no rating, and is judged by its return", async () => {
  for (const seed of SEEDS) {
    const result = await train({ env: signal, seed, steps: 100_000, out: join(scratch(), "run") });
    expect(result.meanReturn).toBeGreaterThan(0.95);
    expect([result.rating, result.best.meanReturn > 0.95]).toEqual([undefined, true]);
  }
});

test("characters that come and go each remember their own sign", async () => {
  for (const seed of SEEDS) {
    const { policy } = await train({ env: nursery, memory: 16, hidden: [16], seed, steps: 60_000 });
    expect((await evaluate({ policy, env: nursery })).metrics.recalled).toBeGreaterThan(0.95);
  }
});

test("the pool is bounded, spans the run, and each member keeps its own weights and normaliser", async () => {
  const env = { ...nursery, competitive: true };
  const { trainer, learner } = await openTrainer(env, { steps: 80_000, poolSize: 4, hidden: [4] });
  const policies = new Map();
  await trainer.learn(({ steps }) => policies.set(steps, learner.actor.save()));
  const { members } = trainer.sampler.league.pool;
  expect([members.length, trainer.sampler.league.players.length]).toEqual([4, 5]);
  for (const { player, steps } of members) expect(player.actor.save()).toEqual(policies.get(steps));
  expect(Math.min(...members.map(({ steps }) => steps))).toBeLessThan(40_000);
});

test("an opponent's moves and an opening's are never learned from, or counted", async () => {
  let [moves, replies] = [0, 0];
  const env = wrap(nim, ({ step }) => ({ step: (taken) => ++moves && step(taken) }));
  const opponent = (sticks) => ++replies && perfect(sticks);
  const { steps, rating } = await train({ env, opponent, steps: 5000 });
  expect([steps, rating]).toEqual([moves - replies, undefined]);

  const { rollout, collect } = await openTrainer(signal, { randomOpening: 1, episodesPerUpdate: 1000 });
  await collect();
  const speakers = [...rollout.rows].filter((row) => rollout.columns.observations[row] < 2).length;
  expect(rollout.rows.length - speakers).toBe(1000);
  expect(speakers).toBeCloseTo(500, -2);
});

test("a match rotates the seats", async () => {
  // From a pile of 13, the first to move wins.
  const env = { ...nim, create: () => nim.create({ random: { int: () => 5 } }) };
  expect(await evaluate({ env, policy: perfect, opponent: perfect, episodes: 4 })).toMatchObject({
    returns: [1, -1, 1, -1],
    winRate: 0.5,
    drawRate: 0,
    lossRate: 0.5,
  });
  await expect(evaluate({ env: counter(), policy: "random", opponent: "random" })).rejects.toThrow("needs a seat");
});

test("A14: a game in which the policy's slot stayed empty is played again, with the policy in a filled one", async () => {
  const step = ([own, other]) => ({
    observation: [0, 0, null],
    reward: [own - other, other - own, null],
    terminated: true,
  });
  const env = {
    ...counter(),
    agents: 3,
    observationSpace: discrete(1),
    create: () => ({ reset: () => [0, 0, null], step }),
  };
  expect(await evaluate({ env, policy: () => 1, opponent: () => 0, episodes: 9 })).toMatchObject({
    episodes: 9,
    winRate: 1,
    meanReturn: 1,
  });
});

test("a score of 3 in 4 is worth 191 Elo points", () => {
  const game = (own) => ({
    return: own,
    seats: [
      { return: own, player: 0 },
      { return: -own, player: 1 },
    ],
  });
  // With the draw that is added: (7 + ½) / 10, and 400 · log₁₀ 3 = 190.8.
  expect(ratingOf([1, 1, 1, 1, 1, 1, 0, 0, -1].map(game), [100], 2).rating).toBe(291);
});

test("the mean baseline leaves out the other seats of the same episode", () => {
  const returns = [1, -1, 4, 6].map((value) => Float64Array.of(value));
  expect(meanBaselines(returns, [0, 0, 1, 1]).map(([value]) => value)).toEqual([5, 5, 0, 0]);
});

test.each([
  ["players", nim, { randomOpening: 2 }],
  ["players, in whole episodes", nim, { algorithm: "reinforce" }],
  ["agents", { ...nursery, competitive: true }, { actionRepeat: 2 }],
  ["an opponent of the user's", nim, { opponent: "random", opponentShare: 0.3 }],
])("F33: with memory and a pool, a resumed run ends on the same bits: %s", async (_, env, given) => {
  const options = { env, ...given, memory: 6, hidden: [8], poolSize: 3, poolShare: 0.5, steps: 30_000 };
  const [whole, broken] = [join(scratch(), "run"), join(scratch(), "run")];
  const expected = await train({ ...options, out: whole });
  await train({ ...options, out: broken, ...stopAfter(4000) });
  await resume(broken, { env, onNotice: expect.unreachable, ...stopAfter(21_000) });
  const found = await resume(broken, { env, onNotice: expect.unreachable });
  expect([found.policy.toBytes(), found.best]).toEqual([expected.policy.toBytes(), expected.best]);
  expect(found.best.rating).toEqual(expect.any(Number));
  expect(readLog(broken)).toEqual(readLog(whole));
});

test.each([
  [counter(), { randomOpening: 2 }, "it is for several players or agents"],
  [nim, { opponentShare: 0.5 }, "no opponent is given"],
  [nim, { opponent: "random", poolSize: 4 }, "every episode is against the opponent"],
  [{ ...nim, competitive: false }, { poolShare: 0.5 }, "is not competitive"],
  [nim, { opponent: () => 7 }, "The action is 7"],
])("F40: a game's option that cannot work is refused: %#", async (env, options, message) => {
  await expect(train({ env, ...options })).rejects.toThrow(message);
});
