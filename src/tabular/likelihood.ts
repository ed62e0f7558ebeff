import type { Episode } from "../agent/episodes.js";
import type { Discrete } from "../spaces/spaces.js";
import { type Mdp, requireMdp } from "./mdp.js";

/**
 * log P(s₀) + Σ log P(sₜ₊₁, rₜ | sₜ, aₜ): the part of log p(τ) that does not depend on θ. An agent's `logProbability`
 * is the rest. Where states look alike, it sums over all that could have been behind what was seen.
 */
export function dynamicsLogProbability(mdp: Mdp, episode: Episode<Discrete, Discrete>): number {
  requireMdp(mdp);
  const { start, outcomes, observations } = mdp.model;
  const seen = [...episode.observations, episode.finalObservation];
  const fits = (state: number, step: number): boolean =>
    seen[step] === undefined
      ? outcomes[state].length === 0
      : outcomes[state].length > 0 && observations[state] === seen[step];

  // The chance of each state, and of what has been seen, over exp(logProbability).
  let chances = new Map([...start.entries()].filter(([state]) => fits(state, 0)));
  let logProbability = 0;
  episode.actions.forEach((action, step) => {
    const later = new Map<number, number>();
    let total = 0;
    for (const [state, chance] of chances) {
      for (const { next, probability, reward } of outcomes[state][action] ?? []) {
        if (chance === 0 || reward !== episode.rewards[step] || !fits(next, step + 1)) continue;
        later.set(next, (later.get(next) ?? 0) + chance * probability);
        total += chance * probability;
      }
    }
    chances = new Map([...later].map(([state, chance]) => [state, chance / total]));
    logProbability += Math.log(total);
  });
  return logProbability;
}
