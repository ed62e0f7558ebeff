import { evaluate, loadPolicy, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, numbers, wrap } from "../../test/support/envs.js";

test("asynchronous copies wait side by side", async () => {
  let [waiting, most] = [0, 0];
  const env = wrap(counter(), ({ step }) => ({
    async step(action) {
      most = Math.max(most, ++waiting);
      await new Promise((resolve) => setTimeout(resolve, 1));
      waiting--;
      return step(action);
    },
  }));
  await train({ env, envs: 16, rolloutSteps: 4, steps: 1 });
  expect(most).toBe(16);
});

test.each([false, true])(
  "actionRepeat holds an action, adds up rewards, and stops at the time limit (async: %s)",
  async (later) => {
    const actions = [];
    const change = (result, { action }) => actions.push(action[0]) && (later ? Promise.resolve(result) : result);
    const env = counter({ actionSpace: numbers(1), maxSteps: 7, change });
    const result = await train({ env, actionRepeat: 3, envs: 1, rolloutSteps: 3, steps: 3 });
    const [first, , , second, , , third] = actions;
    expect(actions).toEqual([first, first, first, second, second, second, third]);
    expect(result).toMatchObject({ steps: 3, meanReturn: 7, meanLength: 3 });

    const policy = await loadPolicy(result.policy.toBytes());
    expect([policy.actionRepeat, (await evaluate({ policy, env, episodes: 2 })).meanLength]).toEqual([3, 3]);
  },
);

test("an action is held only while it is legal", async () => {
  let count = 0;
  const env = wrap(
    counter({ maxSteps: 6, change: (result, { action }) => ({ ...result, reward: Number(action === count++ % 2) }) }),
    () => ({
      actionMask: () => [count % 2 === 0, count % 2 === 1],
    }),
  );
  expect(await evaluate({ policy: "random", env, episodes: 1, actionRepeat: 4 })).toMatchObject({
    meanReturn: 6,
    meanLength: 6,
  });
});
