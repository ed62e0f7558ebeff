import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { mean, unlessRounding, variance } from "../base/statistics.js";

/** The variance is a moving average over about this many batches. */
const WINDOW_BATCHES = 20;
/** A batch has a low variance if it is under this share of the moving average. */
const LOW_VARIANCE_SHARE = 1 / 16;
/** After this many decisions in such batches alone, each further batch halves the std. */
const LOW_VARIANCE_DECISIONS = 40_000;
/** A std of more than this many mean absolute deviations comes from rare values. For a normal distribution it is 1.25. */
const HEAVY_TAIL = 6;

/**
 * The standard deviation of the advantages over recent batches. If each batch were divided by its own, one that holds
 * a rare, huge reward would count no more than any other, and the policy would follow what usually happens in place of
 * what is best on average. Once such rewards have stopped, the std falls quickly, so that smaller ones count again.
 */
export class RunningStd implements Stateful {
  private variance = 0;
  /** The mean absolute deviation, averaged in the same way. */
  private deviation = 0;
  private batches = 0;
  private lowVarianceDecisions = 0;

  /** 0 until the advantages have varied. */
  get std(): number {
    return Math.sqrt(this.variance);
  }

  /** 1, unless a few huge advantages make most of the std. Then it is about a typical advantage over the std. */
  get typicalToStdRatio(): number {
    return this.variance > 0 ? Math.min(1, (HEAVY_TAIL * this.deviation) / this.std) : 1;
  }

  add(advantages: Float64Array): void {
    const centre = mean(advantages);
    const std = unlessRounding(Math.sqrt(variance(advantages)), centre);
    let distance = 0;
    for (let index = 0; index < advantages.length; index++) distance += Math.abs(advantages[index] - centre);
    const own = std * std;
    this.lowVarianceDecisions =
      own < LOW_VARIANCE_SHARE * this.variance ? this.lowVarianceDecisions + advantages.length : 0;
    this.batches = Math.min(this.batches + 1, WINDOW_BATCHES);
    this.variance += (own - this.variance) / this.batches;
    this.deviation += (distance / advantages.length - this.deviation) / this.batches;
    if (this.lowVarianceDecisions > LOW_VARIANCE_DECISIONS)
      [this.variance, this.deviation] = [this.variance / 4, this.deviation / 2];
  }

  save(): StateDict {
    return { advantages: Float64Array.of(this.variance, this.deviation, this.batches, this.lowVarianceDecisions) };
  }

  load(read: StateReader): void {
    [this.variance, this.deviation, this.batches, this.lowVarianceDecisions] = read("advantages");
  }
}
