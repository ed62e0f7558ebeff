import type { StateDict, Stateful, StateReader } from "../base/stateful.js";

/** How many times the size of every other reward a single one may be. A power of two, so that scaling the rewards by one changes no bit. */
const MAX_RATIO = 8192;

/**
 * Clips a reward that is far larger than all the others of the run, the first time that it occurs. One glitch then cannot ruin
 * the critic for good. A rare reward that is real still stands out, and from its second occurrence it counts in full.
 */
export class RewardLimiter implements Stateful {
  /** The two largest sizes so far, before clipping. */
  private largest = 0;
  private second = 0;

  limit(rewards: Float64Array, rows: Int32Array): void {
    let largestRow = -1;
    for (let index = 0; index < rows.length; index++) {
      const size = Math.abs(rewards[rows[index]]);
      if (size <= this.second) continue;
      if (size > this.largest) [this.largest, this.second, largestRow] = [size, this.largest, rows[index]];
      else this.second = size;
    }
    const limit = MAX_RATIO * this.second;
    if (largestRow >= 0 && limit > 0 && this.largest > limit)
      rewards[largestRow] = Math.sign(rewards[largestRow]) * limit;
  }

  save(): StateDict {
    return { largest: Float64Array.of(this.largest, this.second) };
  }

  load(read: StateReader): void {
    [this.largest, this.second] = read("largest");
  }
}
