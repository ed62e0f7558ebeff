import { outlierFences } from "../base/outliers.js";
import { type Moments, mergeMoments, NO_MOMENTS, rmsAbout, stdOf } from "../base/statistics.js";
import { EMPTY_SUMMARY, mergeSummaries, type Summary, summarizeColumns } from "../base/summary.js";
import { NORMALIZED_LIMIT } from "../policy/actor.js";

/** Inherited statistics are replaced once a batch lies this many of their standard deviations from their mean. */
const MAX_GROWTH = 4;
/** Old values are forgotten once all the recent ones fit within this many standard deviations. */
const MIN_RANGE = 1 / 2;

/** The mean and variance of one number of the observation. They ignore outliers, and follow a task that changes. */
export class InputStatistics {
  /** Of the values since the last call of `closeWindow`. */
  recent: Summary = EMPTY_SUMMARY;

  /** `all` is of every value so far. An infinite count marks statistics that came with a trained policy: they stay fixed. */
  constructor(public all: Moments = NO_MOMENTS) {}

  /** Adds a batch. Its values are read only if it may hold outliers. */
  add(summary: Summary, readValues: () => Float64Array): void {
    const batch = this.withoutOutliers(summary, readValues);
    const outgrown = this.all.count === Infinity && rmsAbout(batch, this.all.mean) > MAX_GROWTH * stdOf(this.all);
    this.all = outgrown ? batch : mergeMoments(this.all, batch);
    this.recent = mergeSummaries(this.recent, batch);
  }

  /**
   * Call after many whole episodes. If their values span only a small part of the old std, the network can hardly tell
   * them apart, so the old values lose most of their weight. The scale then moves in steps that the policy can follow.
   */
  closeWindow(): void {
    const { all, recent } = this;
    const range = (recent.high - recent.low) / stdOf(all);
    if (stdOf(recent) > 0 && range < MIN_RANGE)
      this.all = mergeMoments({ ...all, count: (recent.count * range) / 2 }, recent);
    this.recent = EMPTY_SUMMARY;
  }

  /** An outlier is far from the rest of its batch, and also beyond the range that the network sees unclipped. */
  private withoutOutliers(batch: Summary, readValues: () => Float64Array): Summary {
    const reach = NORMALIZED_LIMIT * stdOf(this.all);
    const isUnclipped = (value: number): boolean => Math.abs(value - this.all.mean) < reach;
    if (batch.low === batch.high || (isUnclipped(batch.low) && isUnclipped(batch.high))) return batch;
    const values = readValues();
    const [low, high] = outlierFences(values);
    if (batch.low >= low && batch.high <= high) return batch;
    const kept = new Int32Array(values.length);
    let count = 0;
    for (let index = 0; index < values.length; index++)
      if ((values[index] >= low && values[index] <= high) || isUnclipped(values[index])) kept[count++] = index;
    return summarizeColumns(values, 1, 1, kept.subarray(0, count))[0];
  }
}
