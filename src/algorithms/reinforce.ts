import { meanBaselines, subtract } from "../estimators/baselines.js";
import { rewardToGo } from "../estimators/returns.js";
import { type Algorithm, logLikelihood } from "./algorithm.js";

/** REINFORCE (Williams, 1992): whole episodes, one step on each batch, and a return less a baseline as the weight. */
export const reinforce: Algorithm = {
  defaults: {
    steps: 1_000_000,
    episodesPerUpdate: "auto",
    returns: "to-go",
    baseline: "value",
    learningRate: { from: 5e-3, to: 0 },
  },
  leastUpdates: 100,
  averageOver: "episodes",
  usesCritic: ({ baseline }) => baseline === "value",

  estimate(trajectories, { gamma }, { returns, baseline }) {
    const toGo = trajectories.map(({ rewards, finalValue }) => rewardToGo(rewards, { gamma, finalValue }));
    // The whole return is the first step's reward-to-go, and its baseline is that step's too.
    const credited = returns === "total" ? toGo.map((episode) => episode.subarray(0, 1)) : toGo;
    // With no critic the values are zeros, which is no baseline.
    const baselines =
      baseline === "mean"
        ? meanBaselines(
            credited,
            trajectories.map(({ episode }) => episode),
          )
        : trajectories.map(({ values }) => values);
    return toGo.map((valueTargets, episode) => {
      const weights = subtract(credited[episode], baselines[episode]);
      const advantages = returns === "total" ? new Float64Array(valueTargets.length).fill(weights[0]) : weights;
      return { advantages, valueTargets };
    });
  },

  surrogate: logLikelihood,
};
