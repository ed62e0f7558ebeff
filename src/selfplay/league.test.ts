import { discrete, evaluate, meanBaselines, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, wrap } from "../../test/support/envs.js";
import { nim, signal } from "../../test/support/games.js";
import { openTrainer } from "../../test/support/internals.js";
import { ratingOf } from "../evaluation/match.js";

const perfect = (sticks) => sticks % 4 || 1;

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
  [counter(), { randomOpening: 2 }, "it is for several players or agents"],
  [nim, { opponentShare: 0.5 }, "no opponent is given"],
  [nim, { opponent: "random", poolSize: 4 }, "every episode is against the opponent"],
  [{ ...nim, competitive: false }, { poolShare: 0.5 }, "is not competitive"],
  [nim, { opponent: () => 7 }, "The action is 7"],
])("F40: a game's option that cannot work is refused: %#", async (env, options, message) => {
  await expect(train({ env, ...options })).rejects.toThrow(message);
});
