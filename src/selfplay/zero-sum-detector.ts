import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import {
  type Moments,
  mergeMoments,
  momentsOf,
  NO_MOMENTS,
  packMoments,
  rmsAbout,
  stdOf,
  unpackMoments,
} from "../base/statistics.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import type { FinishedEpisode } from "../rollout/env-state.js";

const MIN_EPISODES = 30;

/**
 * Tells whether a game is competitive, where its definition does not say. Either of two signs is enough:
 *
 * - The variance of the seats' summed returns is under half the sum of their variances. For independent returns the
 *   two are equal.
 * - The returns cancel: the mean square of their sum is under a tenth of the sum of their mean squares. This finds a
 *   zero-sum game in which one side always wins at first.
 */
export class ZeroSumDetector implements Stateful {
  /** Undefined until enough episodes have been seen. Once it is true, it stays true. */
  competitive: boolean | undefined;
  private readonly declared: boolean;
  /** The moments of each seat's return, followed by the moments of their sum. */
  private returns: Moments[];

  constructor(env: EnvDefinition) {
    this.competitive = env.competitive;
    this.declared = env.competitive !== undefined;
    this.returns = new Array(seatsOf(env) + 1).fill(NO_MOMENTS);
  }

  observe(episodes: readonly FinishedEpisode[]): boolean | undefined {
    if (this.declared || this.competitive || episodes.length === 0) return this.competitive;
    const last = this.returns.length - 1;
    const columns = this.returns.map(() => new Float64Array(episodes.length));
    for (const [index, { seats = [] }] of episodes.entries()) {
      for (const { seat, return: seatReturn } of seats) {
        columns[seat][index] = seatReturn;
        columns[last][index] += seatReturn;
      }
    }
    this.returns = this.returns.map((earlier, column) => mergeMoments(earlier, momentsOf(columns[column])));
    if (this.returns[last].count < MIN_EPISODES) return undefined;

    /** size(sum of the returns)² / Σ size(seat's return)². It is NaN if every size is 0. */
    const ratio = (size: (moments: Moments) => number): number => {
      const squares = this.returns.map((moments) => size(moments) * size(moments));
      return squares[last] / squares.slice(0, last).reduce((sum, square) => sum + square);
    };
    const ofVariance = ratio(stdOf);
    if (ofVariance < 1 / 2 || ratio((moments) => rmsAbout(moments, 0)) < 1 / 10) this.competitive = true;
    else if (ofVariance >= 1 / 2) this.competitive = false;
    return this.competitive;
  }

  save(): StateDict {
    return { returns: packMoments(this.returns), competitive: Float64Array.of(Number(this.competitive ?? -1)) };
  }

  load(read: StateReader): void {
    this.returns = unpackMoments(read("returns"));
    this.competitive = [false, true][read("competitive")[0]];
  }
}
