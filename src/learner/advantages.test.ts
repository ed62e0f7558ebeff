// The estimators as a run applies them: through the real collector and critic.
import { expect, test } from "vitest";
import { counter } from "../../test/support/envs.js";
import { openTrainer } from "../../test/support/internals.js";
import { expectClose } from "../../test/support/numbers.js";
import { pick } from "../rollout/rollout-buffer.js";

/** Pays 1, 2, 3, 4. With V(x) = x, the values are 0.5, 1, 1.5, 2; the second step ends at 10, and the last leads to 5. */
async function fixtureA(ending) {
  const starts = [0.5, 1.5];
  const results = [{ observation: [1] }, { observation: [10], ...ending }, { observation: [2] }, { observation: [5] }];
  let reward = 0;
  const create = () => ({
    reset: () => [starts.shift()],
    step: () => ({ terminated: false, ...results[reward], reward: ++reward }),
  });
  const options = {
    preset: "textbook",
    algorithm: "a2c",
    hidden: [],
    envs: 1,
    rolloutSteps: 4,
    gamma: 0.9,
    lambda: 0.8,
  };
  const { learner, rollout, collect, estimate } = await openTrainer(counter({ create }), options);
  learner.critic.network.weights[0] = 1;
  await collect();
  await estimate();
  const { advantages, valueTargets } = rollout.columns;
  return [pick(advantages, rollout.rows), pick(valueTargets, rollout.rows)];
}

test("F1: a time limit is valued from the final observation", async () => {
  expectClose(await fixtureA({ truncated: true }), [8.6, 10, 7.98, 6.5, 9.1, 11, 9.48, 8.5]);
});

test.each([{ terminated: true }, { terminated: true, truncated: true }])("F2: %o is a real end", async (ending) => {
  expectClose((await fixtureA(ending))[0], [2.12, 1, 7.98, 6.5]);
});

// Copy 0 plays episodes that pay [1, 2] and [3, 4]; copy 1 plays two that pay [100, 100]. They alternate.
test.each([
  [{}, [2.8, 2, 190, 100, 6.6, 4, 190, 100]],
  [{ discountGradient: true }, [2.8, 1.8, 190, 90, 6.6, 3.6, 190, 90]],
  [{ returns: "total" }, [2.8, 2.8, 190, 190, 6.6, 6.6, 190, 190]],
  [{ returns: "total", discountGradient: true }, [2.8, 2.8, 190, 190, 6.6, 6.6, 190, 190]],
  [
    { baseline: "mean" },
    [
      2.8 - 386.6 / 3,
      2 - 68,
      190 - 199.4 / 3,
      100 - 106 / 3,
      6.6 - 382.8 / 3,
      4 - 202 / 3,
      190 - 199.4 / 3,
      100 - 106 / 3,
    ],
  ],
])("F3: REINFORCE's weights with %o stay within their episodes", async (estimator, expected) => {
  const env = counter({
    change: (result, { copy, step, count }) => ({ ...result, reward: copy ? 100 : step, terminated: count === 2 }),
  });
  const options = {
    preset: "textbook",
    algorithm: "reinforce",
    envs: 2,
    episodesPerUpdate: 4,
    gamma: 0.9,
    ...estimator,
  };
  const { rollout, collect, estimate } = await openTrainer(env, options);
  await collect();
  expect(await estimate()).toBeNull();
  expectClose(pick(rollout.columns.advantages, rollout.rows), expected);
});
