import { estimateWithGae } from "../algorithms/algorithm.js";
import { reinforce } from "../algorithms/reinforce.js";
import { discountWeights } from "../estimators/returns.js";
import type { Trajectory } from "../estimators/trajectory.js";
import { advantageDiscount } from "../learner/advantages.js";
import type { Coefficients, Options, ResolvedOptions } from "../options/options.js";

/** The estimators that are compared, as the options of a run. */
export const ESTIMATORS: Record<string, Options> = {
  "whole return": { algorithm: "reinforce", returns: "total", baseline: "none" },
  "reward-to-go": { algorithm: "reinforce", returns: "to-go", baseline: "none" },
  "mean baseline": { algorithm: "reinforce", returns: "to-go", baseline: "mean" },
  "learned baseline": { algorithm: "reinforce", returns: "to-go", baseline: "value" },
  GAE: { algorithm: "a2c" },
};

/** The weight of each step, as a run with these options would compute it. */
export function weightsOf(
  options: Options,
  trajectories: readonly Trajectory[],
  coefficients: Coefficients,
): Float64Array[] {
  const { algorithm, baseline } = options;
  const withoutValues = (): Trajectory[] =>
    trajectories.map((one) => ({ ...one, values: one.values.map(() => 0), finalValue: 0 }));
  const estimates =
    algorithm === "a2c"
      ? estimateWithGae(trajectories, coefficients)
      : reinforce.estimate(
          baseline === "value" ? trajectories : withoutValues(),
          coefficients,
          options as ResolvedOptions,
        );
  const gamma = advantageDiscount(options, coefficients.gamma);
  return estimates.map(({ advantages }) => (gamma < 1 ? discountWeights(advantages, { gamma }) : advantages));
}
