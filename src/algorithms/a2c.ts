// Advantage actor-critic (Mnih and others, 2016): short rollouts, and one gradient step on each.
//
//   loss = mean( −advantage · log π(action) − entropyCoefficient · entropy + valueCoefficient · (V − target)² )
import type { Learner } from "../learner/learner.js";
import type { Coefficients } from "../options/options.js";
import { wholeBatch } from "../rollout/minibatches.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { type Algorithm, estimateWithGae, logLikelihoodLoss } from "./algorithm.js";

function* update(learner: Learner, rollout: RolloutBuffer, coefficients: Coefficients): Generator<void> {
  yield* learner.computeGradient(wholeBatch(rollout), { ...coefficients, policyLoss: logLikelihoodLoss });
  learner.step(coefficients);
}

export const a2c = {
  defaults: {
    steps: 1_000_000,
    envs: 8,
    rolloutSteps: 64,
    lambda: 1,
    learningRate: { from: 3e-3, to: 0 },
  },
  minUpdates: 200,
  usesCritic: () => true,
  policyLoss: logLikelihoodLoss,
  estimate: estimateWithGae,
  update,
} satisfies Algorithm;
