// The loss that every algorithm minimises, and its gradient:
//
//   loss = mean(policyLoss − entropyCoefficient · entropy + valueCoefficient · (V − target)²)
//
// There is no automatic differentiation. The functions here write the gradient at a network's output, and the network's
// backward pass does the rest. Gradients point uphill, so they are those of −loss.
import type { Activations, Batch } from "../network/layer.js";
import { categoricalBackward } from "../policy/categorical.js";
import { gaussianBackward } from "../policy/gaussian.js";
import type { RolloutColumns } from "../rollout/columns.js";
import type { Critic } from "./critic.js";
import type { LossStats } from "./model.js";
import type { Workspace } from "./workspace.js";

/** The policy's loss for one decision. `ratio` is π now over π when the action was sampled. */
export interface PolicyLoss {
  value(advantage: number, ratio: number, logProbability: number, clipRange: number): number;
  /** −∂ value / ∂ log π: the policy gradient is Σ weight · ∇log π. */
  weight(advantage: number, ratio: number, clipRange: number): number;
}

export interface Loss {
  readonly policyLoss: PolicyLoss;
  readonly clipRange: number;
  readonly entropyCoefficient: number;
  readonly valueCoefficient: number;
}

/** A loss, and what turns the sums over a minibatch into means. */
export interface MeanLoss extends Loss {
  readonly policyDivisor: number;
  readonly valueDivisor: number;
}

/** Runs the actor on a batch, and writes the gradient of the policy and entropy terms. That of log σ goes to `gradient`. */
export function actorLossGradient(
  { actor, arena, model, ratios, sampleWeights: weights }: Workspace,
  batch: Batch<RolloutColumns>,
  { policyLoss, clipRange, entropyCoefficient, policyDivisor }: MeanLoss,
  outputGradient: Activations,
  gradient: Float32Array,
): Partial<LossStats> {
  const { columns, rows, size } = batch;
  const { advantages, logProbabilities: oldLogProbabilities } = columns;
  actor.forward(batch);

  // ratio = exp(log π − old log π)
  const logProbabilities = actor.logProbabilities(batch);
  for (let index = 0; index < size; index++) ratios[index] = logProbabilities[index] - oldLogProbabilities[rows[index]];
  arena.kernels.exponential(ratios.byteOffset, size);

  const share = 1 / policyDivisor;
  let loss = 0;
  let approxKl = 0;
  let clipped = 0;
  for (let index = 0; index < size; index++) {
    const advantage = advantages[rows[index]];
    const ratio = ratios[index];
    weights[index] = share * policyLoss.weight(advantage, ratio, clipRange);
    loss += policyLoss.value(advantage, ratio, logProbabilities[index], clipRange);
    approxKl += ratio - 1 - (logProbabilities[index] - oldLogProbabilities[rows[index]]);
    if (Math.abs(ratio - 1) > clipRange) clipped++;
  }

  const objective = { weights, entropyWeight: share * entropyCoefficient };
  const { categoryCount, continuousSize } = actor.layouts.action;
  let entropy = 0;
  if (categoryCount > 0)
    entropy += categoricalBackward(actor.categorical, batch, objective, outputGradient, arena.kernels);
  if (continuousSize > 0)
    entropy += gaussianBackward(
      actor.gaussian,
      batch,
      objective,
      outputGradient,
      model.options.learnStd ? gradient : undefined,
    );
  return { policyLoss: loss, entropy, approxKl, clipFraction: clipped };
}

/** Runs the critic on a batch, and writes the gradient of the value term. Targets are in the critic's normalised units. */
export function criticLossGradient(
  { network, outputLayer, popArt }: Critic,
  batch: Batch<RolloutColumns>,
  { valueCoefficient, valueDivisor }: MeanLoss,
  { values: outputGradient, stride }: Activations,
): Partial<LossStats> {
  const { columns, rows, size } = batch;
  const outputs = outputLayer.output.values;
  const targets = columns.valueTargets;
  const mean = popArt[0];
  const inverseStd = 1 / popArt[1];
  const share = valueCoefficient / valueDivisor;
  network.forward(batch);

  let valueLoss = 0;
  for (let index = 0; index < size; index++) {
    const error = (targets[rows[index]] - mean) * inverseStd - outputs[index * stride];
    outputGradient[index * stride] = 2 * share * error;
    valueLoss += error * error;
  }
  return { valueLoss };
}
