// Ways into the parts of a run, for tests that look at more than its result.
import { defineEnv } from "policygrad";
import { logLikelihoodLoss } from "../../src/algorithms/algorithm.js";
import { algorithms } from "../../src/algorithms/index.js";
import { RandomStream } from "../../src/base/random.js";
import { Yielder } from "../../src/base/yielder.js";
import { pack, parameterCount, unpack } from "../../src/network/parameters.js";
import { loadAccelerator } from "../../src/node/platform/accelerators.js";
import { coefficientsAt } from "../../src/options/options.js";
import { Policy } from "../../src/policy/policy.js";
import { wholeBatch } from "../../src/rollout/minibatches.js";
import { resolveOptions } from "../../src/training/resolve-options.js";
import { Trainer } from "../../src/training/trainer.js";

function isAvailable(accelerator) {
  try {
    return Boolean(loadAccelerator(accelerator));
  } catch (error) {
    // CI has both, so there an absence is a failure.
    if (process.env.CI) throw error;
    return false;
  }
}

export const KERNEL_BACKENDS = ["portable", "fma"];
export const BACKENDS = [...KERNEL_BACKENDS, ...["native", "blas"].filter(isAvailable)];

/** A trainer, its only learner and rollout, and the steps of its loop as functions. */
export async function openTrainer(definition, given) {
  const env = defineEnv(definition);
  const options = resolveOptions(given, env);
  const trainer = await Trainer.open({ env, options });
  const [{ learner, rollout }] = trainer.roles;
  const [coefficients, yielder] = [coefficientsAt(options, 0), new Yielder()];
  return {
    trainer,
    learner,
    rollout,
    coefficients,
    collect: (settings) => trainer.sampler.collect(yielder, settings),
    estimate: () =>
      yielder.run(learner.advantages.compute(rollout, algorithms[options.algorithm].estimate, coefficients)),
    async update() {
      await yielder.run(
        algorithms[options.algorithm].update(learner, rollout, learner.adaptToAdvantageScale(coefficients)),
      );
      return learner.finishUpdate();
    },
  };
}

/** Sets the "actor" or the "critic" from packed values. */
export function setWeights(learner, name, values) {
  unpack(learner[name].network.parameters, values, learner.model[name].weights);
  learner.weightsChanged();
}

/** Gives both networks random weights, so that they do not ignore their inputs, and returns those by name. */
export function randomizeWeights(learner, std = 0.4) {
  const { random } = new RandomStream(1);
  const weights = {};
  for (const name of ["actor", "critic"]) {
    weights[name] = Float32Array.from({ length: parameterCount(learner[name].network.parameters) }, () =>
      random.normal(0, std),
    );
    setWeights(learner, name, weights[name]);
  }
  return weights;
}

/** Σ advantage · log π for the "actor", or −Σ (V − target)² for the "critic", and its packed gradient. */
export function objectiveOf(learner, rollout, name, minibatch = wholeBatch(rollout)) {
  const loss = {
    policyLoss: logLikelihoodLoss,
    clipRange: Infinity,
    entropyCoefficient: 0,
    valueCoefficient: minibatch.count,
  };
  const work = learner.computeGradient(minibatch, loss, { policyDivisor: 1 });
  let next = work.next();
  while (!next.done) next = work.next();
  const { policyLoss, valueLoss } = next.value;
  const value = name === "actor" ? -policyLoss : -valueLoss * minibatch.count;
  return { value, gradient: pack(learner[name].network.parameters, learner.model[name].gradient) };
}

/** A linear policy on one number, whose outputs are `outputs` wherever the network sees 0. */
export function linearPolicy(actionSpace, outputs, { weights, logStd = [], mean = 0, scale = 1, ...spec } = {}) {
  return Policy.from({
    spec: {
      observationSpace: { type: "box", shape: [1], low: [-Infinity], high: [Infinity] },
      actionSpace,
      hidden: [],
      activation: "tanh",
      bias: true,
      normalizeObservations: true,
      scaleActions: true,
      actionRepeat: 1,
      masked: false,
      environment: { name: "by-hand" },
      ...spec,
    },
    parameters: Float32Array.from([...(weights ?? outputs.map(() => 0)), ...outputs, ...logStd]),
    mean: Float64Array.of(mean),
    scale: Float64Array.of(scale),
  });
}
