import { expect, test } from "vitest";
import { drift, mixed, offers } from "../../test/support/envs.js";
import { nim, nursery } from "../../test/support/games.js";
import { objectiveOf, openTrainer, randomizeWeights, setWeights } from "../../test/support/internals.js";
import { expectClose, finiteDifferences } from "../../test/support/numbers.js";

test.each([
  ["dense layers", drift({ continuous: true }), { hidden: [5, 3] }],
  ["an embedding", mixed, { hidden: [3] }],
  ["action features", offers, { hidden: [5] }],
  ["a GRU of one unit", drift(), { hidden: [3], memory: 1 }],
  ["a GRU with no bias", drift(), { hidden: [], memory: 6, bias: false }],
  ["an embedding into a GRU", nim, { hidden: [], memory: 3 }],
  ["a GRU over sequences of many lengths", nursery, { hidden: [2, 3], memory: 4 }],
])("the actor's and the critic's gradients are those of finite differences: %s", async (_, env, options) => {
  const plain = { algorithm: "a2c", normalizeObservations: false, episodesPerUpdate: 2 };
  const { learner, rollout, collect, estimate } = await openTrainer(env, { ...plain, ...options });
  const weights = randomizeWeights(learner);
  await collect();
  await estimate();
  for (const [name, point] of Object.entries(weights)) {
    const at = (values) => {
      setWeights(learner, name, values);
      return objectiveOf(learner, rollout, name);
    };
    const { gradient } = at(point);
    const size = Math.max(...gradient.map(Math.abs));
    expect(size).toBeGreaterThan(0.1);
    expectClose(
      gradient,
      finiteDifferences((values) => at(values).value, point, 0.004),
      0.002 * size,
    );
  }
});
