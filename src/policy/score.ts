// The backward halves of the distributions. Each writes, at the network's outputs, the gradient of
//
//   weight · log π(sample) + bonus · entropy
//
// for one decision, and returns that decision's entropy.
import type { Categorical } from "./categorical.js";
import { type Gaussian, LOG_ROOT_TWO_PI } from "./gaussian.js";

/**
 *   ∂ log π(a) / ∂ logit[c] = [c = a] − π[c]
 *   ∂ entropy / ∂ logit[c]  = −π[c] · (log π[c] + entropy)
 *
 * An illegal choice has π = 0, and so no gradient.
 */
export function categoricalGradient(
  { layout, logits, shifted, weights, totals, logTotals }: Categorical,
  slot: number,
  samples: Float64Array,
  at: number,
  weight: number,
  bonus: number,
  gradient: Float32Array,
): number {
  const { choices, categories, numbers } = layout;
  const { step } = logits;
  let to = slot * logits.stride + logits.first;
  let sum = 0;
  for (let part = 0, start = slot * categories; part < choices.length; start += choices[part++]) {
    const end = start + choices[part];
    const share = 1 / totals[slot * choices.length + part];
    const chosen = start + samples[at + numbers + part];
    let meanShifted = 0;
    for (let index = start; index < end; index++) meanShifted += weights[index] * shifted[index];
    meanShifted *= share;
    for (let index = start; index < end; index++, to += step) {
      const probability = weights[index] * share;
      gradient[to] = (index === chosen ? weight : 0) - probability * (weight + bonus * (shifted[index] - meanShifted));
    }
    sum += logTotals[slot * choices.length + part] - meanShifted;
  }
  return sum;
}

/**
 * With z = (sample − mean) / σ, and an entropy of log σ + ½ + ½ log 2π for each number:
 *
 *   ∂ log π / ∂ mean = z / σ      ∂ log π / ∂ log σ = z² − 1      ∂ entropy / ∂ log σ = 1
 *
 * log σ is shared by all decisions, so its gradient is added to `logStdGradient`.
 */
export function gaussianGradient(
  gaussian: Gaussian,
  slot: number,
  samples: Float64Array,
  at: number,
  weight: number,
  bonus: number,
  gradient: Float32Array,
  logStdGradient: Float64Array,
): number {
  const { std, logStd, network } = gaussian;
  let entropy = 0;
  for (let index = 0; index < std.length; index++) {
    const z = gaussian.standardScore(slot, samples, at, index);
    gradient[slot * network.outputStride + index] = (weight * z) / std[index];
    logStdGradient[index] += weight * (z * z - 1) + bonus;
    entropy += logStd[index] + 0.5 + LOG_ROOT_TWO_PI;
  }
  return entropy;
}
