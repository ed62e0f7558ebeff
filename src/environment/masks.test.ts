import { discrete, evaluate, loadPolicy, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, wrap } from "../../test/support/envs.js";
import { linearPolicy } from "../../test/support/internals.js";

const masked = (actionMask, fields) => wrap(counter({ actionSpace: discrete(3), ...fields }), () => ({ actionMask }));

test("F12: the mask holds in evaluation and in a loaded policy", async () => {
  const mask = [true, false, true];
  const policy = await loadPolicy((await linearPolicy(discrete(3), [1, 5, 3], { masked: true })).toBytes());
  const env = masked(() => mask, { change: (result, { action }) => ({ ...result, reward: action }) });
  expect(policy.act([0], { greedy: true, mask })).toBe(2);
  expect((await evaluate({ policy, env, greedy: true })).meanReturn).toBe(6);
  await expect(evaluate({ policy, env: counter({ actionSpace: discrete(3) }) })).rejects.toThrow("has no actionMask()");
});

test.each(["ppo", "a2c", "reinforce"])(
  "F12, F13: %s obeys each step's own mask, and ignores that of a final observation",
  async (algorithm) => {
    const create = ({ random }) => {
      let legal = 0;
      return {
        reset() {
          legal = random.int(3);
          return [0];
        },
        step(action) {
          const reward = Number(action === legal);
          legal = random.int(4);
          return { observation: [0], reward: reward - 1, terminated: legal === 3 };
        },
        actionMask: () => [0, 1, 2].map((action) => action === legal),
      };
    };
    const rewards = [];
    await train({
      env: counter({ actionSpace: discrete(3), create }),
      algorithm,
      steps: 5000,
      onReport: (report) => rewards.push(report.meanReward),
    });
    expect(new Set(rewards)).toEqual(new Set([0]));
  },
);

test.each([
  [[false, false, false], "allows none"],
  [[true, true], "a flat array of 3 booleans"],
  [[0, 2, 1], "mask[1] is 2"],
])("F13: the mask %j is refused, with its copy and step", async (mask, message) => {
  let calls = 0;
  const error = await train({ env: masked(() => (++calls > 2 ? mask : [1, 1, 1])), envs: 1 }).catch((error) => error);
  expect(error.message).toContain("copy 0, step 2: from actionMask()");
  expect(error.message).toContain(message);
});

test.each(["actionMasks", "action_mask", "getActionMask"])(
  "a method called %s is not silently ignored",
  async (name) => {
    await expect(train({ env: wrap(counter(), () => ({ [name]: () => [1, 0] })) })).rejects.toThrow(
      'Did you mean "actionMask"?',
    );
  },
);
