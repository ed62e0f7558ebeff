// Two optimiser steps on one batch, against PyTorch's autograd in float64.
import { box, discrete } from "policygrad";
import { describe, test } from "vitest";
import { counter, numbers, wrap } from "../../test/support/envs.js";
import { BACKENDS, openTrainer } from "../../test/support/internals.js";
import { expectClose, reference } from "../../test/support/numbers.js";
import { standardize } from "../estimators/advantages.js";
import { pack, unpack } from "../network/parameters.js";

/** PyTorch keeps a weight as [output][input], and we as [input][output]. */
const flatten = (layers = []) =>
  layers.flatMap(({ weight, bias }) => [...weight[0].flatMap((_, input) => weight.map((row) => row[input])), ...bias]);
const flattenTree = ({ actor, logStd = [], critic }) => [...flatten(actor), ...logStd, ...flatten(critic)];

describe.each(BACKENDS)("%s", (backend) => {
  test.each([
    ["reinforce-categorical", discrete(3)],
    ["ppo-categorical", discrete(3)],
    ["ppo-masked-categorical", discrete(4)],
    ["ppo-gaussian", box({ low: -Infinity, high: Infinity, shape: [2] })],
  ])("update-%s.json", async (name, actionSpace) => {
    const { inputs, steps } = reference(`update-${name}`);
    const { beta1: _beta1, beta2: _beta2, adamEpsilon: _epsilon, ...given } = inputs.coefficients;
    const batch = name.startsWith("ppo")
      ? { rolloutSteps: 7, epochs: 1 }
      : { algorithm: "reinforce", baseline: "none", episodesPerUpdate: 7 };
    const env = wrap(counter({ observationSpace: numbers(3), actionSpace }), () => inputs.masks && { actionMask() {} });
    const options = { ...given, ...batch, backend, hidden: [5, 4], normalizeObservations: false };
    const { learner, rollout, update } = await openTrainer(env, options);
    const names = learner.critic ? ["actor", "critic"] : ["actor"];
    const read = (vector) =>
      names.flatMap((name) => [...pack(learner[name].network.parameters, learner.model[name][vector])]);
    const start = { actor: flattenTree(inputs.parameters), critic: flatten(inputs.parameters.critic) };
    for (const name of names) unpack(learner[name].network.parameters, start[name], learner.model[name].weights);
    learner.weightsChanged();

    const advantages = standardize(Float64Array.from(inputs.advantages ?? inputs.returns));
    expectClose(advantages, steps[0].normalizedAdvantages);
    const { columns } = rollout;
    columns.observations.set(inputs.observations.flat());
    columns.samples.set(inputs.actions.flat());
    columns.masks?.set(inputs.masks.flat().map(Number));
    columns.logProbabilities.set(inputs.oldLogProbs ?? steps[0].logProbs);
    columns.advantages.set(advantages);
    columns.valueTargets.set(inputs.returns);
    rollout.segments = inputs.returns.map((_, row) => ({ episode: row, firstStep: 0, rows: [row] }));
    rollout.listRows();

    for (const step of steps) {
      const found = await update();
      for (const field of ["policyLoss", "valueLoss", "entropy", "approxKl", "clipFraction", "gradientNorm"]) {
        if (field in step) expectClose(found[field], step[field]);
      }
      // We ascend the objective, which is minus the loss.
      expectClose(
        read("gradient").map((slope) => -slope),
        flattenTree(step.gradients),
        1e-6,
      );
      expectClose(read("weights"), flattenTree(step.parametersAfter));
    }
  });
});
