// A batch of experience as plain data, which another thread or a queue's worker sends to the run that asked for it.
import { damaged } from "../base/errors.js";
import { toJson } from "../base/json.js";
import type { MetricTotals } from "../environment/vector-env.js";
import { bytesOf, readSafetensors, type Tensors, writeSafetensors } from "../formats/safetensors.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { RolloutBuffer, Segment } from "../rollout/rollout-buffer.js";

/** What collecting a batch gives, besides the rows in the rollout buffer. */
export interface BatchSummary {
  readonly episodes: FinishedEpisode[];
  readonly decisions: number;
  readonly metrics: MetricTotals[];
  /** The length so far of each episode that has not ended. */
  readonly runningLengths: number[];
  /** As in `Collector`. */
  readonly rewardsAfterLeaving: boolean;
}

export interface SampleBatch extends BatchSummary {
  readonly size: number;
  readonly segments: Segment[];
  readonly columns: Record<string, Float64Array | Float32Array | Uint8Array>;
}

export function sampleBatchOf({ collected, size, segments }: RolloutBuffer, summary: BatchSummary): SampleBatch {
  const columns = Object.fromEntries(collected.map(([name, column, width]) => [name, column.slice(0, size * width)]));
  return { ...summary, size, segments, columns };
}

export function appendBatch(rollout: RolloutBuffer, { size, segments, columns }: SampleBatch): void {
  const first = rollout.extend(size);
  for (const [name, column, width] of rollout.collected) {
    if (columns[name]?.length !== size * width) throw damaged(`a worker's "${name}" do not fit this run`);
    column.set(columns[name], first * width);
  }
  for (const segment of segments) {
    const { rows, finalRow } = segment;
    for (let step = 0; step < rows.length; step++) rows[step] += first;
    if (finalRow !== undefined) segment.finalRow = first + finalRow;
    rollout.segments.push(segment);
  }
}

export function joinSummaries(summaries: readonly BatchSummary[]): BatchSummary {
  return {
    episodes: summaries.flatMap(({ episodes }) => episodes),
    decisions: summaries.reduce((sum, { decisions }) => sum + decisions, 0),
    metrics: summaries.flatMap(({ metrics }) => metrics),
    runningLengths: summaries.flatMap(({ runningLengths }) => runningLengths),
    rewardsAfterLeaving: summaries.some(({ rewardsAfterLeaving }) => rewardsAfterLeaving),
  };
}

export function encodeBatch({ columns, metrics, ...rest }: SampleBatch): Uint8Array {
  const tensors: Tensors = new Map();
  const byteCounts: Record<string, number> = {};
  for (const [name, column] of Object.entries(columns)) {
    // Our tensors hold only floats, so bytes travel four to a float, and are never read as one.
    const values = column instanceof Uint8Array ? new Float32Array(Math.ceil(column.length / 4)) : column;
    if (values !== column) {
      bytesOf(values).set(column);
      byteCounts[name] = column.length;
    }
    tensors.set(name, { shape: [values.length], values });
  }
  const description = { ...rest, byteCounts, metrics: metrics.map((totals) => [...totals]) };
  return writeSafetensors(tensors, { batch: toJson(description) });
}

export function decodeBatch(bytes: Uint8Array): SampleBatch {
  const { metadata, readTensors } = readSafetensors(bytes, "batch");
  const { metrics, byteCounts, ...rest } = JSON.parse(`${metadata.batch}`);
  const columns = Object.fromEntries(
    [...readTensors()].map(([name, { values }]) => [
      name,
      name in byteCounts ? bytesOf(values).subarray(0, byteCounts[name]) : values,
    ]),
  );
  return { ...rest, columns, metrics: metrics.map((totals: []) => new Map(totals)) };
}
