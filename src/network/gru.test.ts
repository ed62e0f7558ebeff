import { actionFeatures, dict, discrete, evaluate, loadPolicy, train } from "policygrad";
import { describe, expect, test } from "vitest";
import { counter, drift, numbers, wrap } from "../../test/support/envs.js";
import { nim, nursery } from "../../test/support/games.js";
import { BACKENDS, openTrainer } from "../../test/support/internals.js";
import { expectClose, finiteDifferences, reference } from "../../test/support/numbers.js";
import { RandomStream } from "../base/random.js";
import { Total } from "../learner/model.js";
import { Policy } from "../policy/policy.js";
import { pick } from "../rollout/rollout-buffer.js";
import { pack, tensorsOf, unpack } from "./shape.js";

const PLAIN = { algorithm: "a2c", normalizeObservations: false, entropyCoefficient: 0 };

/** The objective of one network over the trainer's batch, and its gradient. */
function objective({ learner, rollout, rows }, coefficients, network = 0) {
  Array.from(learner.gradient(rollout.columns, 0, rows.length, 1, { ...coefficients, valueCoefficient: rows.length }));
  const { shape, optimizer } = learner.models.networks[network];
  const value = network === 0 ? learner.totals[Total.objective] : -learner.totals[Total.squares];
  return { value, gradient: pack(tensorsOf(shape, ""), optimizer.gradient) };
}

function setWeights({ learner }, network, values) {
  const { shape, optimizer } = learner.models.networks[network];
  unpack(tensorsOf(shape, ""), values, optimizer.parameters);
  learner.refresh();
}

/** A trainer whose networks have random weights, so that they do not ignore their inputs. */
async function scrambled(env, options) {
  const opened = await openTrainer(env, { ...PLAIN, ...options });
  const { random } = new RandomStream(1);
  const weights = opened.trainer.learner.models.networks.map(({ shape, optimizer }) =>
    pack(tensorsOf(shape, ""), optimizer.parameters).map(() => random.normal(0, 0.4)),
  );
  for (const [network, values] of weights.entries()) setWeights(opened.trainer, network, values);
  return { ...opened, weights };
}

describe.each(BACKENDS)("%s", (backend) => {
  test("the GRU and its gradient are PyTorch's", async () => {
    const { parameters, gradient, sequences } = reference("gru");
    const env = counter({ observationSpace: numbers(3), actionSpace: discrete(3) });
    const { trainer, coefficients } = await openTrainer(env, { ...PLAIN, backend, hidden: [4], memory: 5 });
    const { rollout } = trainer;
    setWeights(trainer, 0, parameters);
    rollout.segments = sequences.map(({ observations, actions, weights, start }) => ({
      rows: observations.map((observation, step) => {
        const row = rollout.add({ observations: observation }, 0, Float32Array.from(step === 0 ? start : []));
        rollout.columns.samples[row] = actions[step];
        rollout.columns.advantages[row] = weights[step];
        return row;
      }),
    }));
    trainer.rows = rollout.decisionRows(64);
    const found = objective(trainer, coefficients);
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
  [drift(), { hidden: [3], memory: 1 }],
  [drift(), { hidden: [], memory: 6, bias: false }],
  [nim, { hidden: [], memory: 3 }],
  [nursery, { hidden: [2, 3], memory: 4 }],
])("the actor's and the critic's gradients are those of finite differences: %#", async (env, options) => {
  const { trainer, coefficients, yielder, weights } = await scrambled(env, { ...options, episodesPerUpdate: 2 });
  await trainer.collect(yielder);
  await trainer.estimate(coefficients, yielder);
  for (const [network, point] of weights.entries()) {
    setWeights(trainer, network, point);
    const { gradient } = objective(trainer, coefficients, network);
    const at = (values) => {
      setWeights(trainer, network, values);
      return objective(trainer, coefficients, network).value;
    };
    const size = Math.max(...gradient.map(Math.abs));
    expect(size).toBeGreaterThan(0.1);
    expectClose(gradient, finiteDifferences(at, point, 0.004), 0.002 * size);
  }
});

test.each([
  ["one player", drift()],
  ["players", nim],
  ["agents", nursery],
])("F8: with memory and %s, the update sees the policy that acted, batch after batch", async (_, env) => {
  const options = { algorithm: "ppo", memory: 10, memorySteps: 7, hidden: [8], rolloutSteps: 50, learningRate: 0 };
  const { trainer, coefficients, yielder } = await scrambled(env, { ...options, clipRange: 1e-5, backend: "portable" });
  for (let batch = 0; batch < 3; batch++) {
    await trainer.collect(yielder);
    await trainer.estimate(coefficients, yielder);
    expect((await trainer.update(coefficients, yielder)).clipFraction).toBe(0);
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
  const { trainer, yielder } = await scrambled(env, {
    memory: 5,
    hidden: [4],
    envs: 3,
    rolloutSteps: 70,
    backend: "portable",
  });
  await trainer.collect(yielder);
  const { columns, segments, layouts } = trainer.rollout;
  const policy = Policy.from(trainer.learner.actor.save());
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
  const { trainer } = await scrambled(drift(), { memory: 5, hidden: [4] });
  const policy = await loadPolicy(Policy.from(trainer.learner.actor.save()).toBytes());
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

test("with memory, any number of threads gives the same bits", async () => {
  const after = async (threads) =>
    (await train({ env: nursery, memory: 48, minibatchSize: 2048, steps: 30_000, threads })).policy.toBytes();
  expect(await after(3)).toEqual(await after(1));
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
