import { type Algorithm, estimateByCritic, logLikelihood } from "./algorithm.js";

/** Advantage actor-critic (Mnih and others, 2016): short rollouts, one step on each, and GAE as the weight. */
export const a2c: Algorithm = {
  defaults: {
    steps: 1_000_000,
    envs: 8,
    rolloutSteps: 64,
    lambda: 1,
    learningRate: { from: 3e-3, to: 0 },
  },
  leastUpdates: 200,
  averageOver: "steps",
  usesCritic: () => true,
  estimate: estimateByCritic,
  surrogate: logLikelihood,
};
