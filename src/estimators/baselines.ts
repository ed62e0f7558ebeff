import type { Trajectory } from "./trajectory.js";

/**
 * For each step of each episode, the mean return of the *other* episodes that reached the same step, or 0 if none did.
 * A mean that included the episode itself would shrink the gradient by (N − 1) / N. Players who shared an episode
 * affect each other's returns, so `episodes` gives them the same number, and they are left out together.
 */
export function meanBaselines(returns: readonly Float64Array[], episodes?: readonly number[]): Float64Array[] {
  const episodeOf = (index: number): number => episodes?.[index] ?? index;
  const together = Map.groupBy(returns, (_, index) => episodeOf(index));
  const all = totalsByStep(returns);
  const shared = new Map([...together].map(([episode, players]) => [episode, totalsByStep(players)]));
  return returns.map((own, index) => {
    const { sums, counts } = shared.get(episodeOf(index)) as typeof all;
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
  let rewardSum = 0;
  let coefficient = 0;
  for (const { rewards, terminated } of trajectories) {
    for (const reward of rewards) rewardSum += reward;
    coefficient += rewards.length * (1 - gamma) + (terminated ? gamma : 0);
  }
  return coefficient > 0 ? rewardSum / coefficient : 0;
}

/**
 * The best constant value, after every non-terminal reward below the median is raised to the median. The random play at
 * the start of a run incurs penalties that a policy soon avoids. If the value of unvisited states included those
 * penalties, the policy would learn to stay in the states that it has already visited.
 */
export function startingValue(trajectories: readonly Trajectory[], gamma: number): number {
  const sorted = Float64Array.from(trajectories.flatMap(({ rewards }) => [...rewards])).sort();
  const median = sorted[sorted.length >> 1];
  const raised = trajectories.map((one) => {
    const ending = one.terminated ? one.rewards.length - 1 : -1;
    const rewards = one.rewards.map((reward, step) => (step === ending ? reward : Math.max(reward, median)));
    return { ...one, rewards };
  });
  return bestConstantValue(raised, gamma);
}

export function subtract(values: Float64Array, baseline: ArrayLike<number>): Float64Array {
  const result = new Float64Array(values.length);
  for (let step = 0; step < values.length; step++) result[step] = values[step] - baseline[step];
  return result;
}
