// The backward halves of the distributions. For a block of decisions, each writes at the network's outputs the
// gradient of
//
//   weights[slot] · log π(sample) + bonus · entropy
//
// and returns the sum of the entropies.
import type { LearningKernels } from "../kernels/kernels.js";
import type { Categorical } from "./categorical.js";
import { type Gaussian, LOG_ROOT_TWO_PI } from "./gaussian.js";

/** The decisions of a block: row `rows[slot]` of `samples`, whose rows are `size` long. */
interface Block {
  readonly samples: Float64Array;
  readonly size: number;
  readonly rows: Int32Array;
  readonly weights: Float32Array;
  readonly bonus: number;
}

/** ∂ log π(a) / ∂ logit[c] = [c = a] − π[c]. `kernels/assembly/softmax.ts` has the rest. */
export function categoricalGradient(
  { layout, logits, probabilities, logs, choices }: Categorical,
  { samples, size, rows, weights, bonus }: Block,
  gradient: Float32Array,
  kernels: LearningKernels,
): number {
  return kernels.softmaxGradient(
    gradient.byteOffset + 4 * logits.first,
    logits.stride,
    logits.step,
    probabilities.byteOffset,
    logs.byteOffset,
    samples.byteOffset + 8 * layout.continuousSize,
    size,
    rows.byteOffset,
    weights.byteOffset,
    rows.length,
    choices.byteOffset,
    choices.length,
    bonus,
  );
}

/**
 * With z = (sample − mean) / σ, and an entropy of log σ + ½ + ½ log 2π for each number:
 *
 *   ∂ log π / ∂ mean = z / σ      ∂ log π / ∂ log σ = z² − 1      ∂ entropy / ∂ log σ = 1
 *
 * log σ is shared by all decisions, so its gradient is added to `logStdGradient`, if it is being learned.
 */
export function gaussianGradient(
  { std, logStd, network: { outputs, outputStride } }: Gaussian,
  { samples, size, rows, weights, bonus }: Block,
  gradient: Float32Array,
  logStdGradient: Float32Array | undefined,
): number {
  let entropy = 0;
  for (let index = 0; index < std.length; index++) {
    const perStd = 1 / std[index];
    let slope = bonus * rows.length;
    for (let slot = 0, at = index; slot < rows.length; slot++, at += outputStride) {
      const z = (samples[rows[slot] * size + index] - outputs[at]) * perStd;
      gradient[at] = weights[slot] * z * perStd;
      slope += weights[slot] * (z * z - 1);
    }
    if (logStdGradient) logStdGradient[index] += slope;
    entropy += logStd[index] + 0.5 + LOG_ROOT_TWO_PI;
  }
  return entropy * rows.length;
}
