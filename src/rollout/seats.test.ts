import { check, createAgent, defineEnv, discrete, evaluate, rewardToGo, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, numbers, wrap } from "../../test/support/envs.js";
import { nim, nursery, scripted } from "../../test/support/games.js";
import { openTrainer } from "../../test/support/internals.js";
import { expectClose } from "../../test/support/numbers.js";
import { pick } from "./rollout-buffer.js";

/** Each segment of some batches: what it saw, its rewards, and what it bootstraps from. */
async function batchesOf(env, options, count, gamma = 1) {
  const { rollout, collect } = await openTrainer(env, { envs: 1, ...options });
  const batches = [];
  while (batches.length < count) {
    await collect({ gamma });
    const { columns, segments } = rollout;
    batches.push(
      segments.map(({ rows, finalRow }) => ({
        seen: [...pick(columns.observations, rows)],
        rewards: [...pick(columns.rewards, rows)],
        next: columns.observations[finalRow],
      })),
    );
  }
  return batches;
}

const segmentsOf = async (env, options) => (await batchesOf(env, options, 1))[0];

/** These players move in this order, and the last move pays `rewards`. */
const ending = (order, rewards) =>
  order.map((player, move) => [player, move === order.length - 1 ? rewards : rewards.map(() => 0)]);

test.each([
  ["A, B, A, B, A", [0, 1, 0, 1, 0], [1, -1], [0.81, 0.9, 1, -0.9, -1]],
  ["the seats swapped", [1, 0, 1, 0, 1], [-1, 1], [0.81, 0.9, 1, -0.9, -1]],
  ["two moves in a row", [0, 0, 1, 1, 0], [1, -1], [0.81, 0.9, 1, -0.9, -1]],
  ["three players, who all gain", [0, 1, 2, 0], [3, 1, 2], [2.7, 3, 1, 2]],
])("F44: each side is credited with its own result: %s", async (_, order, rewards, expected) => {
  const segments = await segmentsOf(scripted(ending(order, rewards)), { episodesPerUpdate: 1 });
  expectClose(
    segments.map(({ rewards }) => rewardToGo(rewards, { gamma: 0.9 })),
    expected,
  );
});

const PAYING = [0, 1, 0, 1, 0, 1].map((player, move) => [player, [2 ** move, 100 * 2 ** move]]);

test("a move is credited with all that is paid until the player's next", async () => {
  expect(await segmentsOf(scripted(PAYING), { episodesPerUpdate: 1 })).toEqual([
    { seen: [0, 2, 4], rewards: [1 + 2, 4 + 8, 16 + 32] },
    { seen: [1, 3, 5], rewards: [200 + 400, 800 + 1600, 3200] },
  ]);
  // The return also has what was paid before a player's first move.
  expect((await evaluate({ policy: "random", env: scripted(PAYING) })).meanReturn).toBe((63 + 6300) / 2);
});

test("a move that is still being paid for at a batch's end is learned from in the next, with all its pay", async () => {
  // Player 1 moves once, and is paid 1, 2, 4, … during player 0's next seven moves.
  const env = scripted([1, 0, 0, 0, 0, 0, 0, 0].map((player, move) => [player, [0, 2 ** move]]));
  const batches = await batchesOf(env, { rolloutSteps: 3 }, 3);
  expect(batches.map((segments) => segments.filter(({ seen }) => seen[0] === 0)[0])).toEqual([
    undefined,
    undefined,
    { seen: [0], rewards: [255] },
  ]);
});

test("the moves before that one bootstrap from it", async () => {
  expect(await batchesOf(scripted(PAYING), { rolloutSteps: 4 }, 2)).toMatchObject([
    [
      { seen: [0, 2], rewards: [3, 12], next: 4 },
      { seen: [1], rewards: [600], next: 3 },
    ],
    [{ seen: [3, 5], rewards: [2400, 3200] }, { seen: [4], rewards: [48] }, { seen: [0] }],
  ]);
});

test.each([{ rolloutSteps: 4 }, { algorithm: "reinforce", baseline: "none", episodesPerUpdate: 1 }])(
  "A5: a move limit ends the game for every player, and each keeps its last move: %o",
  async (options) => {
    expect(await segmentsOf(scripted(PAYING, { maxSteps: 4 }), options)).toEqual([
      { seen: [0, 2], rewards: [3, 12] },
      { seen: [1, 3], rewards: [600, 800] },
    ]);
  },
);

/** Two slots, which are filled at the times that `alive` lists. At time t, slot 0 is paid t and slot 1 is paid −t. */
function lives(alive, pay = (time) => [time, -time]) {
  return defineEnv({
    name: "lives",
    agents: 2,
    observationSpace: numbers(1),
    actionSpace: discrete(2),
    maxSteps: alive[0].length - 1,
    create() {
      let time = 0;
      const observe = () => alive.map((times, seat) => (times[time] ? [10 * seat + time] : null));
      return {
        reset() {
          time = 0;
          return observe();
        },
        step: () => ({ reward: pay(++time), observation: observe(), terminated: false }),
      };
    },
  });
}

test("A6: each life is a segment, and what its slot is paid before the next life is credited to its last step", async () => {
  const env = lives([
    [1, 1, 0, 1, 1],
    [0, 1, 1, 1, 0],
  ]);
  // Slot 0 dies in step 2, and the 3 of step 3 comes one step later. Slot 1's −1 comes before its first life.
  expect((await batchesOf(env, { episodesPerUpdate: 1 }, 1, 0.5))[0]).toEqual([
    { seen: [0, 1], rewards: [1, 2 + 0.5 * 3] },
    { seen: [11, 12, 13], rewards: [-2, -3, -4] },
    { seen: [3], rewards: [4], next: 4 },
  ]);
  expect((await evaluate({ env, policy: "random" })).meanReturn).toBe((10 - 9) / 2);
});

const LEAVES = [
  [1, 0, 0, 0, 0],
  [1, 1, 1, 1, 1],
];

test.each([null, undefined, NaN, "7"])("A6: an empty slot's reward of %s is ignored", async (entry) => {
  const env = lives(LEAVES, (time) => [time === 1 ? 8 : entry, 0]);
  expect((await evaluate({ env, policy: "random" })).meanReturn).toBe(4);
});

test("A6: pay that comes batches after a character left is credited too, once the run has seen such pay", async () => {
  const batches = await batchesOf(
    lives(LEAVES, (time) => [time === 4 ? 8 : 0, 0]),
    { rolloutSteps: 1 },
    8,
    0.5,
  );
  const rewards = batches.map((segments) => segments.find(({ seen }) => seen[0] === 0)?.rewards[0]);
  expect(rewards).toEqual([0, ...new Array(6), 8 * 0.5 ** 3]);
});

test("`steps` counts decisions, and `maxSteps` calls", async () => {
  let decisions = 0;
  const env = wrap(nursery, ({ step }) => ({
    step(actions) {
      decisions += actions.filter((action) => action !== null).length;
      return step(actions);
    },
  }));
  const { steps, meanLength } = await train({ env, steps: 5000 });
  expect([steps, meanLength]).toEqual([decisions, 30]);
});

const atMove2 = (fields) =>
  scripted(PAYING, { change: (result, move) => (move === 2 ? { ...result, ...fields } : result) });
const world = (fields) => wrap(nursery, ({ step }) => ({ step: (actions) => ({ ...step(actions), ...fields }) }));

test.each([
  [
    scripted(PAYING.with(2, [2, [0, 0]])),
    "step 2: from step(), currentPlayer() is 2, but it must be a whole number from 0 to 1",
  ],
  [atMove2({ reward: [1] }), "step 2: from step(), reward is [1], but it must be an array of 2, one for each player"],
  [atMove2({ reward: 1 }), "step 2: from step(), reward is 1, but it must be an array of 2"],
  [atMove2({ reward: [1, NaN] }), "step 2: from step(), reward[1] is NaN"],
  [wrap(nim, () => ({ actionMask: () => [0, 0, 0] })), "from actionMask(), mask allows none"],
  [wrap(nim, () => ({ currentPlayer: undefined })), "no method currentPlayer()"],
  [{ ...nim, players: undefined }, "Add players: 2"],
  [{ ...nim, agents: 2 }, "both players"],
  [{ ...nim, actionRepeat: 2 }, "cannot hold a move"],
  [counter({ change: (result) => ({ ...result, reward: [1, 2] }) }), "add players or agents"],
  [
    world({ reward: [0, 0] }),
    "step 1: from step(), reward is [0, 0], but it must be an array of 3, one for each agent",
  ],
  [world({ observation: [null, undefined, null] }), "step 1: from step(), observation[1] is undefined"],
  [
    lives([
      [0, 0],
      [0, 0],
    ]),
    "no decision to learn from",
  ],
])("a broken game is refused, with its step: %#", async (env, message) => {
  await expect(train({ env, envs: 1, rolloutSteps: 8 })).rejects.toThrow(message);
});

test("check knows games and worlds, and tools for one decider refuse them", async () => {
  expect(await check({ env: nim })).toMatchObject({ findings: [], competitive: true });
  expect(await check({ env: nursery })).toMatchObject({ findings: [], competitive: false });
  const { findings } = await check({ env: wrap(nim, () => ({ currentPlayer: () => 0 })) });
  expect(findings[0].problem).toBe("Only 1 of the 2 players ever had a move.");
  await expect(createAgent({ env: nim })).rejects.toThrow("no players or agents");
});
