import { generalizedAdvantages } from "../estimators/advantages.js";
import type { Trajectory } from "../estimators/trajectory.js";
import type { Estimate, EstimateFunction } from "../learner/advantages.js";
import type { Learner } from "../learner/learner.js";
import type { PolicyLoss } from "../learner/loss.js";
import type { Coefficients, Options, ResolvedOptions } from "../options/options.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";

export interface Algorithm {
  /** An option that only other algorithms have a default for is refused. */
  readonly defaults: Options;
  /** However large its batches are, a run has this many updates by default. */
  readonly minUpdates: number;
  usesCritic(options: ResolvedOptions): boolean;
  /** The loss that `update` passes to the learner. It is named here so that other threads can find it. */
  readonly policyLoss: PolicyLoss;
  readonly estimate: EstimateFunction;
  /** Learns from a rollout whose advantages are filled in. It is a generator, so that its caller can keep the event loop alive. */
  update(learner: Learner, rollout: RolloutBuffer, coefficients: Coefficients): Generator<void>;
}

/** −advantage · log π: the plain policy gradient, which is right for one step on the policy that collected the batch. */
export const logLikelihoodLoss: PolicyLoss = {
  value: (advantage, _ratio, logProbability) => -advantage * logProbability,
  weight: (advantage) => advantage,
};

/** GAE, with the λ-return as the critic's target. */
export function estimateWithGae(trajectories: readonly Trajectory[], coefficients: Coefficients): Estimate[] {
  return trajectories.map((trajectory) => {
    const advantages = generalizedAdvantages(trajectory, coefficients);
    const valueTargets = new Float64Array(advantages.length);
    for (let step = 0; step < advantages.length; step++)
      valueTargets[step] = advantages[step] + trajectory.values[step];
    return { advantages, valueTargets };
  });
}
