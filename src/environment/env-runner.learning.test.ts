import { box, dict, discrete, loadPolicy, multiBinary, multiDiscrete, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, numbers } from "../../test/support/envs.js";

/** One step, which pays for copying each part of the observation to the part of the action that is like it. */
const echo = counter({
  observationSpace: dict({
    10: multiDiscrete([3, 2]),
    2: dict({ on: multiBinary(2), mode: discrete(3, { start: -1 }) }),
    at: numbers(1),
  }),
  actionSpace: dict({
    pick: multiDiscrete([3, 2]),
    arm: dict({ on: multiBinary(2), aim: box({ low: [100], high: [200] }) }),
    mode: discrete(3, { start: -1 }),
  }),
  create({ random }) {
    let seen = {};
    return {
      reset() {
        seen = {
          at: [random()],
          2: { mode: random.int(3) - 1, on: [random.int(2), random.int(2)] },
          10: [random.int(3), random.int(2)],
        };
        return seen;
      },
      step({ pick, arm, mode }) {
        const matches = [`${pick}` === `${seen[10]}`, `${arm.on}` === `${seen[2].on}`, mode === seen[2].mode].filter(
          Boolean,
        ).length;
        return {
          observation: seen,
          reward: matches - Math.abs(arm.aim[0] - 100 - 100 * seen.at[0]) / 50,
          terminated: true,
        };
      },
      actionMask: () => ({ pick: [true, true, seen[10][0] === 2, true, true] }),
    };
  },
});

test("F19: every space is learned, as an observation and as an action, whatever the order of keys", async () => {
  const policy = await loadPolicy((await train({ env: echo, steps: 100_000 })).policy.toBytes());
  const act = (observation) => policy.act(observation, { greedy: true, mask: { pick: [1, 1, 1, 1, 1] } });
  const action = act({ 10: [2, 1], at: [0.25], 2: { on: [1, 0], mode: -1 } });
  expect(action).toEqual({ pick: [2, 1], arm: { on: [1, 0], aim: [expect.closeTo(125, -1)] }, mode: -1 });
  expect(act({ 2: { mode: -1, on: [1, 0] }, at: [0.25], 10: [2, 1] })).toEqual(action);
  expect(() => act({ 10: [2, 1], at: [0.25], 2: { on: [1, 0] } })).toThrow("observation.2.mode is undefined");
});

test("thousands of actions are fine, with a mask", async () => {
  const create = ({ random }) => {
    let goal = 0;
    return {
      reset() {
        goal = random.int(5);
        return goal;
      },
      step: (action) => ({
        observation: 0,
        reward: action % 100 > 0 ? NaN : Number(action === 1000 * goal),
        terminated: true,
      }),
      actionMask: () => mask,
    };
  };
  const mask = Uint8Array.from({ length: 5000 }, (_, action) => action % 100 === 0);
  const env = counter({ observationSpace: discrete(5), actionSpace: discrete(5000), create });
  const { policy } = await train({ env, steps: 20_000, hidden: [16], learningRate: 0.01 });
  expect([0, 1, 2, 3, 4].map((goal) => policy.act(goal, { greedy: true, mask }))).toEqual([0, 1000, 2000, 3000, 4000]);
});
