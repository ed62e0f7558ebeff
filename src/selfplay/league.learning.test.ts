import { join } from "node:path";
import { discrete, evaluate, train } from "policygrad";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/command.js";
import { nim, nursery, signal } from "../../test/support/games.js";
import { openTrainer } from "../../test/support/internals.js";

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
