// Proximal policy optimisation (Schulman and others, 2017): several epochs of minibatch steps on each rollout, with a loss
// that stops improving once an action's probability has moved far enough. With ratio = π(action) / old π(action):
//
//   loss = mean( −min(ratio · advantage, clamp(ratio, 1 − clipRange, 1 + clipRange) · advantage)
//                − entropyCoefficient · entropy
//                + valueCoefficient · (V − target)² )
//
// The first term is below. The other two are the same in every algorithm, and are in `learner/loss.ts`.
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import type { Learner } from "../learner/learner.js";
import type { PolicyLoss } from "../learner/loss.js";
import type { Coefficients } from "../options/options.js";
import { shuffledMinibatches } from "../rollout/minibatches.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { type Algorithm, estimateWithGae } from "./algorithm.js";

const clippedLoss: PolicyLoss = {
  value(advantage, ratio, _logProbability, clipRange) {
    const clippedRatio = Math.max(1 - clipRange, Math.min(ratio, 1 + clipRange));
    return -Math.min(ratio * advantage, clippedRatio * advantage);
  },
  /** As ∇ratio = ratio · ∇log π, the weight is ratio · advantage. It is 0 where the clipped term is the smaller one. */
  weight(advantage, ratio, clipRange) {
    const isClipped = advantage * (ratio - 1) > Math.abs(advantage) * clipRange;
    return isClipped ? 0 : ratio * advantage;
  },
};

function* update(learner: Learner, rollout: RolloutBuffer, coefficients: Coefficients): Generator<void> {
  const { seed, epochs = 1, minibatchSize = Infinity } = learner.options;
  const { clipRange, entropyCoefficient, valueCoefficient, targetKl, learningRate, maxGradientNorm } = coefficients;
  const loss = { policyLoss: clippedLoss, clipRange, entropyCoefficient, valueCoefficient };
  const stream = new RandomStream(deriveSeed(deriveSeed(seed, Purpose.shuffling), learner.updateNumber));
  const maxClipFraction = clipFractionLimit(rollout);

  for (let epoch = 0; epoch < epochs; epoch++) {
    for (const minibatch of shuffledMinibatches(rollout, minibatchSize, stream)) {
      const { approxKl, clipFraction } = yield* learner.computeGradient(minibatch, loss);
      if (approxKl > targetKl || clipFraction > maxClipFraction) return;
      learner.step({ learningRate, maxGradientNorm });
    }
  }
}

/**
 * A discrete policy that is nearly certain almost never tries another action. Its advantages are then near 0, so nothing
 * in the loss opposes a step that flips its choices. The update therefore ends early once the share of ratios outside the
 * clip range exceeds 0.1 + 2 · entropy, with the entropy of the policy that acted estimated as −mean(log π).
 */
function clipFractionLimit({ layouts, columns, rows }: RolloutBuffer): number {
  if (layouts.action.continuousSize > 0) return 1;
  let sum = 0;
  for (let index = 0; index < rows.length; index++) sum += columns.logProbabilities[rows[index]];
  return 0.1 - (2 * sum) / rows.length;
}

export const ppo = {
  defaults: {
    steps: 300_000,
    rolloutSteps: 128,
    epochs: 4,
    minibatchSize: 128,
    lambda: 0.95,
    learningRate: { from: 2e-3, to: 0 },
    clipRange: 0.2,
    targetKl: "none",
  },
  minUpdates: 48,
  usesCritic: () => true,
  policyLoss: clippedLoss,
  estimate: estimateWithGae,
  update,
} satisfies Algorithm;
