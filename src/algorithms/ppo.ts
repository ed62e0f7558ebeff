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
  averageOver: "steps",
  usesCritic: () => true,
  estimate: estimateByCritic,

  surrogate: {
    value: (advantage, _logProbability, ratio, clipRange) =>
      advantage * (advantage > 0 ? Math.min(ratio, 1 + clipRange) : Math.max(ratio, 1 - clipRange)),
    weight: (advantage, ratio, clipRange) =>
      (advantage > 0 ? ratio > 1 + clipRange : ratio < 1 - clipRange) ? 0 : ratio * advantage,
  },
};
