import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { mean, unlessRounding, variance } from "../base/statistics.js";

/** The variance is a moving average over about this many batches. */
const POOLED_BATCHES = 20;
/** A batch is quiet if its variance is under this share of the pooled one. */
const QUIET_SHARE = 1 / 16;
/** After this many decisions in quiet batches alone, each further batch halves the spread. */
const QUIET_DECISIONS = 40_000;
/** A standard deviation of more than this many mean deviations comes from rare values. For a normal it is 1.25. */
const HEAVY_TAIL = 6;

/**
 * The standard deviation of the advantages over recent batches. If each batch were divided by its own, one that holds
 * a rare, huge reward would count no more than any other, and the policy would follow what usually happens in place of
 * what is best on average. Once such rewards have stopped, the spread falls quickly, so that smaller ones count again.
 */
export class PooledSpread implements Stateful {
  private variance = 0;
  /** The mean distance from the batch's mean, pooled in the same way. */
  private deviation = 0;
  private batches = 0;
  private quietDecisions = 0;

  /** 0 until the advantages have varied. */
  get spread(): number {
    return Math.sqrt(this.variance);
  }

  /** 1, unless a few huge advantages make most of the spread. Then it is about the usual advantage over the spread. */
  get usualShare(): number {
    return this.variance > 0 ? Math.min(1, (HEAVY_TAIL * this.deviation) / this.spread) : 1;
  }

  add(advantages: Float64Array): void {
    const centre = mean(advantages);
    const spread = unlessRounding(Math.sqrt(variance(advantages)), centre);
    let distance = 0;
    for (let index = 0; index < advantages.length; index++) distance += Math.abs(advantages[index] - centre);
    const own = spread * spread;
    this.quietDecisions = own < QUIET_SHARE * this.variance ? this.quietDecisions + advantages.length : 0;
    this.batches = Math.min(this.batches + 1, POOLED_BATCHES);
    this.variance += (own - this.variance) / this.batches;
    this.deviation += (distance / advantages.length - this.deviation) / this.batches;
    if (this.quietDecisions > QUIET_DECISIONS)
      [this.variance, this.deviation] = [this.variance / 4, this.deviation / 2];
  }

  save(): StateDict {
    return { advantages: Float64Array.of(this.variance, this.deviation, this.batches, this.quietDecisions) };
  }

  load(read: StateReader): void {
    [this.variance, this.deviation, this.batches, this.quietDecisions] = read("advantages");
  }
}
