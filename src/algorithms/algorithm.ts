import { generalizedAdvantages } from "../estimators/advantages.js";
import type { Trajectory } from "../estimators/trajectory.js";
import type { Coefficients, Options, ResolvedOptions } from "../options/options.js";

/** For each step of a segment: how good its action was, and what the critic should have said of its state. */
export interface Estimate {
  readonly advantages: Float64Array;
  readonly valueTargets: Float64Array;
}

/** One step's term of the surrogate objective, whose gradient is `weight · ∇log π`. `ratio` is π now over π then. */
export interface Surrogate {
  value(advantage: number, logProbability: number, ratio: number, clipRange: number): number;
  weight(advantage: number, ratio: number, clipRange: number): number;
}

/** The parts in which the algorithms differ. The collector, the update and the loop are common to all. */
export interface Algorithm {
  /** How a batch is cut, among other things. An option that only other algorithms have a default for is refused. */
  readonly defaults: Options;
  /** However large its batches are, a run has this many updates by default. */
  readonly leastUpdates: number;
  /** What the gradient's sum is divided by. */
  readonly averageOver: "steps" | "episodes";
  usesCritic(options: ResolvedOptions): boolean;
  estimate(trajectories: readonly Trajectory[], coefficients: Coefficients, options: ResolvedOptions): Estimate[];
  readonly surrogate: Surrogate;
}

/** advantage · log π: the policy gradient as it stands, right for one step on the policy that drew the batch. */
export const logLikelihood: Surrogate = {
  value: (advantage, logProbability) => advantage * logProbability,
  weight: (advantage) => advantage,
};

/** GAE, with the λ-return as the critic's target. */
export function estimateByCritic(trajectories: readonly Trajectory[], coefficients: Coefficients): Estimate[] {
  return trajectories.map((trajectory) => {
    const advantages = generalizedAdvantages(trajectory, coefficients);
    const valueTargets = new Float64Array(advantages.length);
    for (let step = 0; step < advantages.length; step++)
      valueTargets[step] = advantages[step] + trajectory.values[step];
    return { advantages, valueTargets };
  });
}

/** Step t's weight is multiplied by this to the power t. The whole return already holds its discounts. */
export function weightDiscount({ discountGradient, returns }: Options, gamma: number): number {
  return discountGradient && returns !== "total" ? gamma : 1;
}
