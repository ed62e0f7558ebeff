import type { Episode } from "../agent/episodes.js";
import type { Discrete } from "../spaces/spaces.js";
import { type Mdp, requireMdp } from "./mdp.js";

/**
 * log P(s₀) + Σ log P(sₜ₊₁, rₜ | sₜ, aₜ): the part of log p(τ) that does not depend on θ. An agent's `logProbability`
 * is the other part. If states share an observation, this sums over every state sequence that fits the observations.
 */
export function dynamicsLogProbability(mdp: Mdp, episode: Episode<Discrete, Discrete>): number {
  requireMdp(mdp);
  const { start, outcomes, observations } = mdp.model;
  const seen = [...episode.observations, episode.finalObservation];
  const fits = (state: number, step: number): boolean =>
    seen[step] === undefined
      ? outcomes[state].length === 0
      : outcomes[state].length > 0 && observations[state] === seen[step];

  // The joint probability of each state and the observations so far, divided by exp(logProbability).
  let belief = new Map([...start.entries()].filter(([state]) => fits(state, 0)));
  let logProbability = 0;
  episode.actions.forEach((action, step) => {
    const later = new Map<number, number>();
    let total = 0;
    for (const [state, prior] of belief) {
      for (const { next, probability, reward } of outcomes[state][action] ?? []) {
        if (prior === 0 || reward !== episode.rewards[step] || !fits(next, step + 1)) continue;
        later.set(next, (later.get(next) ?? 0) + prior * probability);
        total += prior * probability;
      }
    }
    belief = new Map([...later].map(([state, prior]) => [state, prior / total]));
    logProbability += Math.log(total);
  });
  return logProbability;
}
