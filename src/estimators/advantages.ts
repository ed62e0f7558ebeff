import { mean, unlessRounding, variance } from "../base/statistics.js";

/**
 * Generalized advantage estimation (Schulman and others, 2016) over one segment.
 *
 *   error[t]     = rewards[t] + gamma · values[t + 1] − values[t]
 *   advantage[t] = error[t] + gamma · lambda · advantage[t + 1]
 *
 * After the last step the value is `finalValue`, and the advantage 0.
 */
export function generalizedAdvantages(
  { rewards, values, finalValue = 0 }: { rewards: ArrayLike<number>; values: ArrayLike<number>; finalValue?: number },
  { gamma, lambda }: { gamma: number; lambda: number },
): Float64Array {
  const advantages = new Float64Array(rewards.length);
  let laterValue = finalValue;
  let laterAdvantage = 0;
  for (let step = rewards.length - 1; step >= 0; step--) {
    const error = rewards[step] + gamma * laterValue - values[step];
    laterAdvantage = error + gamma * lambda * laterAdvantage;
    laterValue = values[step];
    advantages[step] = laterAdvantage;
  }
  return advantages;
}

/** (weight − mean) / sample standard deviation. A single weight is unchanged, and equal weights become 0. */
export function standardize(weights: Float64Array): Float64Array {
  const result = weights.slice();
  if (weights.length < 2) return result;
  const centre = mean(weights);
  const std = unlessRounding(Math.sqrt(variance(weights)), centre);
  for (let index = 0; index < result.length; index++) result[index] = std > 0 ? (result[index] - centre) / std : 0;
  return result;
}
