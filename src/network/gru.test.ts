import { actionFeatures, dict, discrete, evaluate, loadPolicy, train } from "policygrad";
import { describe, expect, test } from "vitest";
import { counter, drift, numbers, wrap } from "../../test/support/envs.js";
import { nim, nursery } from "../../test/support/games.js";
import { BACKENDS, objectiveOf, openTrainer, randomizeWeights, setWeights } from "../../test/support/internals.js";
import { expectClose, reference } from "../../test/support/numbers.js";
import { Policy } from "../policy/policy.js";
import { pick } from "../rollout/rollout-buffer.js";

const PLAIN = { algorithm: "a2c", normalizeObservations: false, entropyCoefficient: 0 };

async function scrambled(env, options) {
  const opened = await openTrainer(env, { ...PLAIN, ...options });
  randomizeWeights(opened.learner);
  return opened;
}

describe.each(BACKENDS)("%s", (backend) => {
  test("the GRU and its gradient are PyTorch's", async () => {
    const { parameters, gradient, sequences } = reference("gru");
    const env = counter({ observationSpace: numbers(3), actionSpace: discrete(3) });
    const { learner, rollout } = await openTrainer(env, { ...PLAIN, backend, hidden: [4], memory: 5 });
    setWeights(learner, "actor", parameters);
    rollout.segments = sequences.map(({ observations, actions, weights, start }) => ({
      rows: observations.map((observation, step) => {
        const row = rollout.add({ observations: observation }, 0, {
          hiddenState: Float32Array.from(step === 0 ? start : []),
        });
        rollout.columns.samples[row] = actions[step];
        rollout.columns.advantages[row] = weights[step];
        return row;
      }),
    }));
    rollout.listRows(64);
    const found = objectiveOf(learner, rollout, "actor");
    const terms = sequences.flatMap(({ weights, logProbabilities }) =>
      weights.map((weight, step) => weight * logProbabilities[step]),
    );
    expectClose(
      found.value,
      terms.reduce((sum, term) => sum + term),
    );
    expectClose(found.gradient, gradient);
  });
});

test.each([
  ["one player", drift()],
  ["players", nim],
  ["agents", nursery],
])("F8: with memory and %s, the update sees the policy that acted, batch after batch", async (_, env) => {
  const options = { algorithm: "ppo", memory: 10, memorySteps: 7, hidden: [8], rolloutSteps: 50, learningRate: 0 };
  const { collect, estimate, update } = await scrambled(env, { ...options, clipRange: 1e-5, backend: "portable" });
  for (let batch = 0; batch < 3; batch++) {
    await collect();
    await estimate();
    expect((await update()).clipFraction).toBe(0);
  }
});

test.each([
  ["one player, truncated", drift()],
  [
    "one player, terminated",
    wrap(drift(), ({ step }, { random }) => ({ step: (action) => ({ ...step(action), terminated: random() < 0.2 }) })),
  ],
  ["players", nim],
  ["agents", nursery],
])("F20: each seat acts as a fresh policy would on its own observations: %s", async (_, env) => {
  const { learner, rollout, collect } = await scrambled(env, {
    memory: 5,
    hidden: [4],
    envs: 3,
    rolloutSteps: 70,
    backend: "portable",
  });
  await collect();
  const { columns, segments, layouts } = rollout;
  const policy = Policy.from(learner.actor.save());
  const { size } = layouts.observation;
  expect(segments.length).toBeGreaterThan(9);
  for (const { rows } of segments) {
    policy.reset();
    const chances = rows.map((row) => {
      const seen = size === 1 ? columns.observations[row] : columns.observations.slice(size * row, size * row + size);
      const mask = columns.masks?.slice(3 * row, 3 * row + 3);
      const chance = policy.probabilities(seen, { mask })[columns.samples[row]];
      policy.act(seen, { mask });
      return Math.log(chance);
    });
    expectClose(chances, pick(columns.logProbabilities, rows));
  }
});

test("F20: evaluation, a loaded policy and its spawn each keep their own memory", async () => {
  const { learner } = await scrambled(drift(), { memory: 5, hidden: [4] });
  const policy = await loadPolicy(Policy.from(learner.actor.save()).toBytes());
  const [twin, other] = [policy.spawn(), policy.spawn()];
  const env = wrap(drift(), ({ reset }) => ({ reset: () => twin.reset() ?? reset() }));
  const byHand = (observation) => {
    other.act([5, -5]);
    return twin.act(observation, { greedy: true });
  };
  const { returns } = await evaluate({ policy: byHand, env, envs: 1, episodes: 30 });
  expect((await evaluate({ policy, env: drift(), greedy: true, episodes: 30 })).returns).toEqual(returns);
  expect(other.probabilities([0, 0])).not.toEqual(policy.probabilities([0, 0]));
});

test.each([
  [
    counter({ observationSpace: dict({ rows: actionFeatures({ actions: 2, features: 1 }) }) }),
    { memory: 4 },
    "actionFeatures",
  ],
  [counter(), { memorySteps: 4 }, "there is no memory"],
])("what memory cannot do is refused at the start: %#", async (env, options, message) => {
  await expect(train({ env, ...options })).rejects.toThrow(message);
});
