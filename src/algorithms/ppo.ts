import { type Algorithm, estimateByCritic } from "./algorithm.js";

/**
 * Proximal policy optimisation (Schulman and others, 2017): several passes over each batch, with an objective that
 * stops paying once an action's probability has moved far enough.
 *
 *   objective = min(ratio · advantage, clamp(ratio, 1 − clipRange, 1 + clipRange) · advantage)
 *
 * As ∇ratio = ratio · ∇log π, the weight is ratio · advantage, or 0 where the clip is active.
 */
export const ppo: Algorithm = {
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
  leastUpdates: 48,
  averageOver: "steps",
  usesCritic: () => true,
  estimate: estimateByCritic,

  surrogate: {
    value: (advantage, _logProbability, ratio, clipRange) =>
      advantage * (isClipped(advantage, ratio, clipRange) ? 1 + Math.sign(advantage) * clipRange : ratio),
    weight: (advantage, ratio, clipRange) => (isClipped(advantage, ratio, clipRange) ? 0 : ratio * advantage),
  },
};

/** Whether the ratio has moved past the range, in the direction that the advantage pushes it. */
function isClipped(advantage: number, ratio: number, clipRange: number): boolean {
  return advantage * (ratio - 1) > Math.abs(advantage) * clipRange;
}
