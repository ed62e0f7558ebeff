import type { Trajectory } from "./trajectory.js";

/**
 * For each step of each episode, the mean return of the *other* episodes that reached the same step, or 0 if none
 * did. A mean that included the episode itself would shrink the gradient by (N − 1) / N. Where several players
 * shared an episode, and so swayed each other's returns, `episodes` gives them the same number.
 */
export function meanBaselines(returns: readonly Float64Array[], episodes?: readonly number[]): Float64Array[] {
  const together = new Map<number, Float64Array[]>();
  for (const [index, own] of returns.entries()) {
    const episode = episodes?.[index] ?? index;
    together.set(episode, [...(together.get(episode) ?? []), own]);
  }
  const all = totalsByStep(returns);
  const shared = new Map([...together].map(([episode, players]) => [episode, totalsByStep(players)]));
  return returns.map((own, index) => {
    const { sums, counts } = shared.get(episodes?.[index] ?? index) as typeof all;
    return own.map((_, step) =>
      all.counts[step] > counts[step] ? (all.sums[step] - sums[step]) / (all.counts[step] - counts[step]) : 0,
    );
  });
}

function totalsByStep(returns: readonly Float64Array[]): { sums: number[]; counts: number[] } {
  const [sums, counts]: number[][] = [[], []];
  for (const own of returns) {
    for (let step = 0; step < own.length; step++) {
      sums[step] = (sums[step] ?? 0) + own[step];
      counts[step] = (counts[step] ?? 0) + 1;
    }
  }
  return { sums, counts };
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

/**
 * The best constant value, with each reward that ends no episode raised to the median. The first, random play
 * runs into penalties that a policy soon avoids. If the value of unvisited states included them, the policy would learn
 * to stay where it has been.
 */
export function startingValue(trajectories: readonly Trajectory[], gamma: number): number {
  const sorted = Float64Array.from(trajectories.flatMap(({ rewards }) => [...rewards])).sort();
  const median = sorted[sorted.length >> 1];
  const raised = trajectories.map((one) => {
    const ending = one.terminated ? one.rewards.length - 1 : -1;
    return {
      ...one,
      rewards: one.rewards.map((reward, step) => (step === ending ? reward : Math.max(reward, median))),
    };
  });
  return bestConstantValue(raised, gamma);
}

export function subtract(values: Float64Array, baseline: ArrayLike<number>): Float64Array {
  const result = new Float64Array(values.length);
  for (let step = 0; step < values.length; step++) result[step] = values[step] - baseline[step];
  return result;
}
