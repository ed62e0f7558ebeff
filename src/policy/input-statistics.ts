import { outlierFences } from "../base/outliers.js";
import { type Moments, mergeMoments, momentsOf, NO_MOMENTS, rmsAbout, stdOf } from "../base/statistics.js";
import { NORMALIZED_LIMIT } from "./encoder.js";

/** Inherited statistics are replaced once a batch lies this many of their standard deviations from their mean. */
const MOST_GROWTH = 4;
/** Old values are forgotten once all the recent ones fit within this many standard deviations. */
const LEAST_RANGE = 1 / 2;

/** The mean and variance of one number of the observation. They ignore outliers, and follow a task that changes. */
export class InputStatistics {
  /** Of the values since the last call of `closeWindow`. */
  recent: Moments = NO_MOMENTS;
  low = Infinity;
  high = -Infinity;

  /** `all` is of every value so far. An infinite count marks statistics that came with a trained policy: they stay fixed. */
  constructor(public all: Moments = NO_MOMENTS) {}

  add(values: Float64Array): void {
    const [kept, low, high] = this.withoutOutliers(values);
    const batch = momentsOf(kept);
    const outgrown = this.all.count === Infinity && rmsAbout(batch, this.all.mean) > MOST_GROWTH * stdOf(this.all);
    this.all = outgrown ? batch : mergeMoments(this.all, batch);
    this.recent = mergeMoments(this.recent, batch);
    this.low = Math.min(this.low, low);
    this.high = Math.max(this.high, high);
  }

  /**
   * Call after many whole episodes. If their values span only a sliver of the old spread, the network can hardly tell
   * them apart, so the old values lose most of their weight. The scale then moves in steps that the policy can follow.
   */
  closeWindow(): void {
    const { all, recent } = this;
    const range = (this.high - this.low) / stdOf(all);
    if (stdOf(recent) > 0 && range < LEAST_RANGE)
      this.all = mergeMoments({ ...all, count: (recent.count * range) / 2 }, recent);
    [this.recent, this.low, this.high] = [NO_MOMENTS, Infinity, -Infinity];
  }

  /** An outlier is far from the rest of its batch, and also beyond the range that the network sees unclipped. */
  private withoutOutliers(values: Float64Array): [kept: Float64Array, low: number, high: number] {
    const reach = NORMALIZED_LIMIT * stdOf(this.all);
    const [seenLow, seenHigh] = reach > 0 ? [this.all.mean - reach, this.all.mean + reach] : [Infinity, -Infinity];
    const [low, high] = extremesOf(values);
    if (low === high || (low >= seenLow && high <= seenHigh)) return [values, low, high];
    const [fenceLow, fenceHigh] = outlierFences(values);
    const kept = values.filter(
      (value) => (value >= fenceLow && value <= fenceHigh) || (value >= seenLow && value <= seenHigh),
    );
    return [kept, ...extremesOf(kept)];
  }
}

function extremesOf(values: Float64Array): [low: number, high: number] {
  let [low, high] = [Infinity, -Infinity];
  for (let index = 0; index < values.length; index++) {
    if (values[index] < low) low = values[index];
    if (values[index] > high) high = values[index];
  }
  return [low, high];
}
