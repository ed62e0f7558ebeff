import { refuseUnknownKeys } from "../base/spelling.js";
import { defineMdp, type Mdp } from "../tabular/mdp.js";
import { drawShortCorridor } from "./pictures/tabular.js";

/**
 * Example 13.1 of Sutton and Barto (2018). Three states look alike, the middle one swaps left (0) and right (1), and
 * each step costs 1. The best policy is random: it goes right with probability 2 − √2.
 */
export function shortCorridor(options: object = {}): Mdp {
  refuseUnknownKeys(options, [], "short-corridor option");
  const moves = { 1: { left: 1, right: 2 }, 2: { left: 3, right: 1 }, 3: { left: 2, right: "goal" } };
  const mdp = defineMdp({
    name: "short-corridor",
    description: "Three states that look alike, where the best policy is random",
    gamma: 1,
    start: 1,
    observations: { 1: "corridor", 2: "corridor", 3: "corridor", goal: "corridor" },
    transitions: Object.entries(moves).flatMap(([state, nexts]) =>
      Object.entries(nexts).map(([action, next]) => ({ state, action, next, reward: -1 })),
    ),
    maxSteps: 1000,
    render: drawShortCorridor,
  });
  // Standardising would move the answer, and so would bootstrapping from a critic that cannot tell the states apart.
  const unbiased = {
    hidden: [],
    bias: false,
    normalizeAdvantages: false,
    entropyCoefficient: 0,
    episodesPerUpdate: 64,
    steps: 300_000,
  };
  const learningRate = { from: 0.02, to: 0 };
  return {
    ...mdp,
    tuned: {
      reinforce: { ...unbiased, learningRate, maxGradientNorm: "none" },
      a2c: { ...unbiased, learningRate, lambda: 1 },
      ppo: { ...unbiased, learningRate, lambda: 1, epochs: 2, minibatchSize: 4096 },
    },
  };
}
