// REINFORCE (Williams, 1992): whole episodes, and one gradient step on each batch. The policy's terms are summed over an
// episode's steps, and averaged over the episodes. The value term is there only if the baseline is a critic.
//
//   loss = Σ ( −(return − baseline) · log π(action) − entropyCoefficient · entropy ) / episodes
//          + valueCoefficient · mean (V − return)²
import { meanBaselines, subtract } from "../estimators/baselines.js";
import { rewardToGo } from "../estimators/returns.js";
import type { Trajectory } from "../estimators/trajectory.js";
import type { Estimate } from "../learner/advantages.js";
import type { Learner } from "../learner/learner.js";
import type { Coefficients, ResolvedOptions } from "../options/options.js";
import { wholeBatch } from "../rollout/minibatches.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { type Algorithm, logLikelihoodLoss } from "./algorithm.js";

function estimate(
  trajectories: readonly Trajectory[],
  { gamma }: Coefficients,
  { returns, baseline }: ResolvedOptions,
): Estimate[] {
  const toGo = trajectories.map(({ rewards, finalValue }) => rewardToGo(rewards, { gamma, finalValue }));
  // The whole return is the first step's reward-to-go, and its baseline is that step's too.
  const credited = returns === "total" ? toGo.map((episode) => episode.subarray(0, 1)) : toGo;
  const episodes = trajectories.map(({ episode }) => episode);
  // With no critic the values are zeros, which is no baseline.
  const baselines = baseline === "mean" ? meanBaselines(credited, episodes) : trajectories.map(({ values }) => values);
  return toGo.map((valueTargets, episode) => {
    const weights = subtract(credited[episode], baselines[episode]);
    const advantages = returns === "total" ? new Float64Array(valueTargets.length).fill(weights[0]) : weights;
    return { advantages, valueTargets };
  });
}

function* update(learner: Learner, rollout: RolloutBuffer, coefficients: Coefficients): Generator<void> {
  const loss = { ...coefficients, policyLoss: logLikelihoodLoss };
  yield* learner.computeGradient(wholeBatch(rollout), loss, { policyDivisor: rollout.segments.length });
  learner.step(coefficients);
}

export const reinforce = {
  defaults: {
    steps: 1_000_000,
    episodesPerUpdate: "auto",
    returns: "to-go",
    baseline: "value",
    learningRate: { from: 5e-3, to: 0 },
  },
  minUpdates: 100,
  usesCritic: ({ baseline }) => baseline === "value",
  policyLoss: logLikelihoodLoss,
  estimate,
  update,
} satisfies Algorithm;
