import type { Trajectory } from "./trajectory.js";

/**
 * For each step of each episode, the mean return of the *other* episodes that reached the same step, or 0 if none
 * did. A mean that included the episode itself would shrink the gradient by (N − 1) / N.
 */
export function meanBaselines(returns: readonly Float64Array[]): Float64Array[] {
  const longest = returns.reduce((most, episode) => Math.max(most, episode.length), 0);
  const sums = new Float64Array(longest);
  const counts = new Float64Array(longest);
  for (const episode of returns) {
    for (let step = 0; step < episode.length; step++) {
      sums[step] += episode[step];
      counts[step]++;
    }
  }
  return returns.map((episode) =>
    episode.map((own, step) => (counts[step] > 1 ? (sums[step] - own) / (counts[step] - 1) : 0)),
  );
}

/**
 * The one value V for all states at which the temporal-difference errors sum to zero:
 *
 *   Σ (reward + gamma · V · [the episode goes on] − V) = 0
 */
export function bestConstantValue(trajectories: readonly Trajectory[], gamma: number): number {
  let paid = 0;
  let lost = 0;
  for (const { rewards, terminated } of trajectories) {
    for (const reward of rewards) paid += reward;
    lost += rewards.length * (1 - gamma) + (terminated ? gamma : 0);
  }
  return lost > 0 ? paid / lost : 0;
}

export function subtract(values: Float64Array, baseline: ArrayLike<number>): Float64Array {
  const result = new Float64Array(values.length);
  for (let step = 0; step < values.length; step++) result[step] = values[step] - baseline[step];
  return result;
}
