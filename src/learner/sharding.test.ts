import { describe, expect, test } from "vitest";
import { drift, mixed } from "../../test/support/envs.js";
import { BACKENDS, objectiveOf, openTrainer, randomizeWeights } from "../../test/support/internals.js";
import { expectClose } from "../../test/support/numbers.js";
import { sequenceStart } from "../rollout/minibatches.js";

// The networks of the PyTorch references are too small to be sharded or to reach a BLAS. This ties large ones to them.
describe.each(BACKENDS)("%s", (backend) => {
  test.each([
    ["feed-forward", mixed, {}],
    ["with memory", drift({ continuous: true }), { memory: 33, memorySteps: 8 }],
  ])("a gradient in shards and chunks is the sum of small unsharded ones on portable: %s", async (_, env, network) => {
    const open = async (backend) => {
      const opened = await openTrainer(env, {
        ...network,
        backend,
        threads: 1,
        envs: 40,
        rolloutSteps: 64,
        hidden: [100, 128],
      });
      randomizeWeights(opened.learner, 0.1);
      return opened;
    };
    const [large, small] = [await open(backend), await open("portable")];
    await large.collect();
    await large.estimate();
    // Both learners must see the same rows, weights and statistics.
    small.learner.loadPolicy(large.learner.savePolicy());
    const { columns } = small.rollout;
    for (const [name, values] of Object.entries(large.rollout.columns))
      columns[name]?.set?.(values.subarray(0, columns[name].length));

    const { length } = large.rollout.rows;
    const { sharding } = large.learner;
    expect([sharding.forGradient(length), sharding.forGradient(56), sharding.chunkRows < length]).toEqual([4, 1, true]);
    for (const name of ["actor", "critic"]) {
      const whole = objectiveOf(large.learner, large.rollout, name);
      const sum = { value: 0, gradient: new Float64Array(whole.gradient.length) };
      for (let first = 0, end = 0; first < length; first = end) {
        end = sequenceStart(columns, Math.min(first + 56, length));
        const { value, gradient } = objectiveOf(small.learner, small.rollout, name, {
          columns,
          first,
          count: end - first,
        });
        sum.value += value;
        for (const [index, slope] of gradient.entries()) sum.gradient[index] += slope;
      }
      const size = sum.gradient.reduce((largest, slope) => Math.max(largest, Math.abs(slope)), 0);
      expect(size).toBeGreaterThan(1);
      expectClose(whole.gradient, sum.gradient, 1e-5 * size);
      expectClose(whole.value, sum.value, 1e-6 * length);
    }
  });
});
