import type { Arrays, Stateful, Take } from "../../base/stateful.js";
import { RunningStatistics } from "../../base/statistics.js";
import { type EnvDefinition, seatsOf } from "../../environment/contract.js";
import type { FinishedEpisode } from "../../rollout/lane.js";

const LEAST_EPISODES = 30;

/**
 * Tells whether a game is competitive, where its definition does not say. If the seats' returns were independent, the
 * variance of their sum would be the sum of their variances. It is far less where one's gain is another's loss.
 */
export class Rivalry implements Stateful {
  /** Undefined until there has been enough to tell by. After that it never changes. */
  competitive: boolean | undefined;
  /** Of each seat's return, and last of their sum. */
  private readonly returns: RunningStatistics;

  constructor(env: EnvDefinition) {
    this.competitive = env.competitive;
    this.returns = new RunningStatistics(seatsOf(env) + 1);
  }

  observe(episodes: readonly FinishedEpisode[]): boolean | undefined {
    if (this.competitive !== undefined) return this.competitive;
    const { returns } = this;
    const last = returns.columns - 1;
    for (const { seats = [] } of episodes) {
      const row = new Float64Array(returns.columns);
      for (const [index, seat] of seats.entries()) {
        row[index] = seat.return;
        row[last] += seat.return;
      }
      returns.add(row, 0);
    }
    const variances = Array.from(returns.mean, (_, column) => returns.std(column) * returns.std(column));
    const apart = variances.slice(0, last).reduce((sum, variance) => sum + variance);
    if (returns.count >= LEAST_EPISODES && apart > 0) this.competitive = variances[last] < apart / 2;
    return this.competitive;
  }

  save(): Arrays {
    return { returns: this.returns.toArray(), competitive: Float64Array.of(Number(this.competitive ?? -1)) };
  }

  load(take: Take): void {
    this.returns.load(take("returns"));
    this.competitive = [false, true][take("competitive")[0]];
  }
}
