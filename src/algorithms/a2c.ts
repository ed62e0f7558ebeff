import { type Algorithm, estimateByCritic, logLikelihood } from "./algorithm.js";

/** Advantage actor-critic (Mnih and others, 2016): short rollouts, one step on each, and GAE as the weight. */
export const a2c: Algorithm = {
  defaults: {
    steps: 1_000_000,
    rolloutSteps: 16,
    lambda: 0.95,
    learningRate: { from: 2e-3, to: 0 },
  },
  averageOver: "steps",
  usesCritic: () => true,
  estimate: estimateByCritic,
  surrogate: logLikelihood,
};
