import { isList, mustBe, UsageError } from "../base/errors.js";

/** The input of an estimator for one segment: consecutive steps of one player in one episode, oldest first. */
export interface Trajectory {
  readonly rewards: Float64Array;
  /** The critic's value of the observation at each step; zeros where there is no critic. */
  readonly values: Float64Array;
  /** The value of the observation that the last step led to, or 0 if the episode terminated there. */
  readonly finalValue: number;
  readonly terminated: boolean;
  /** The episode's number, which the trajectories of all its players have in common. */
  readonly episode: number;
  /** How many of the player's steps came before these. */
  readonly firstStep: number;
}

/** Computes the weight on ∇log π for each step of each trajectory. */
export type Estimator = (
  trajectories: readonly Trajectory[],
  coefficients: { readonly gamma: number; readonly lambda: number },
) => readonly ArrayLike<number>[];

/** Throws unless there is one finite weight for each step. `lengths` has the number of steps of each trajectory. */
export function requireWeights(weights: readonly ArrayLike<number>[], lengths: readonly number[]): void {
  if (!Array.isArray(weights) || weights.length !== lengths.length) {
    throw new UsageError(mustBe("The list of weights", weights, `${lengths.length} lists, one for each trajectory`));
  }
  lengths.forEach((length, index) => {
    const list = weights[index];
    if (isList(list) && list.length === length && Array.prototype.every.call(list, Number.isFinite)) return;
    throw new UsageError(mustBe(`weights[${index}]`, list, `${length} finite numbers, one for each step`));
  });
}
