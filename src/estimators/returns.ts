import { mean, standardError } from "../base/statistics.js";

/**
 * The Monte Carlo estimate of Q: an action cannot change the rewards that came before it.
 *
 *   result[t] = rewards[t] + gamma · result[t + 1]
 *
 * After the last step comes `finalValue`: 0 at a real end, and a critic's estimate where the steps were cut short.
 */
export function rewardToGo(
  rewards: ArrayLike<number>,
  { gamma, finalValue = 0 }: { gamma: number; finalValue?: number },
): Float64Array {
  const returns = new Float64Array(rewards.length);
  let later = finalValue;
  for (let step = rewards.length - 1; step >= 0; step--) {
    later = rewards[step] + gamma * later;
    returns[step] = later;
  }
  return returns;
}

/** R(τ) = Σ gammaᵗ · rewards[t], the same for each step. */
export function wholeReturn(
  rewards: ArrayLike<number>,
  settings: { gamma: number; finalValue?: number },
): Float64Array {
  const returns = rewardToGo(rewards, settings);
  return returns.fill(returns[0]);
}

/** weights[t] · gamma^(firstStep + t): the factor that turns the usual estimator into the gradient of the discounted J. */
export function discountWeights(
  weights: Float64Array,
  { gamma, firstStep = 0 }: { gamma: number; firstStep?: number },
): Float64Array {
  // By repeated squaring, since `**` may differ between engines.
  let factor = 1;
  for (let rest = firstStep, power = gamma; rest > 0; rest = Math.floor(rest / 2), power *= power) {
    if (rest % 2 === 1) factor *= power;
  }
  return weights.map((weight) => {
    const discounted = factor * weight;
    factor *= gamma;
    return discounted;
  });
}

/** J ≈ the mean of R(τ) over the episodes, with its standard error. */
export function estimateObjective(
  episodes: readonly { rewards: ArrayLike<number> }[],
  { gamma }: { gamma: number },
): { mean: number; standardError: number } {
  const returns = episodes.map(({ rewards }) => rewardToGo(rewards, { gamma })[0]);
  return { mean: mean(returns), standardError: standardError(returns) };
}
