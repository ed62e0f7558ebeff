// A batch of whole episodes as bytes, which a queue's worker sends to the run that asked for it.
import { damaged } from "../base/errors.js";
import { toJson } from "../base/json.js";
import type { MetricTotals } from "../environment/vector-env.js";
import { readSafetensors, type Tensors, writeSafetensors } from "../formats/safetensors.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { RolloutBuffer, Segment } from "../rollout/rollout-buffer.js";

/** What collecting a batch gives, besides the rows in the rollout buffer. */
export interface BatchSummary {
  readonly episodes: FinishedEpisode[];
  readonly decisions: number;
  readonly metrics: MetricTotals[];
}

export function encodeBatch({ collected, size, segments }: RolloutBuffer, summary: BatchSummary): Uint8Array {
  const tensors: Tensors = new Map();
  for (const [name, column, width] of collected) {
    const used = column.subarray(0, size * width);
    tensors.set(name, { shape: [size, width], values: used instanceof Uint8Array ? Float32Array.from(used) : used });
  }
  const metrics = summary.metrics.map((totals) => [...totals]);
  return writeSafetensors(tensors, { batch: toJson({ ...summary, metrics, size, segments }) });
}

/** Replaces the rollout's contents with the batches that workers sent. */
export function loadBatches(rollout: RolloutBuffer, encoded: readonly Uint8Array[]): BatchSummary {
  rollout.clear();
  const summaries = encoded.map((bytes): BatchSummary => {
    const { metadata, readTensors } = readSafetensors(bytes, "batch");
    const tensors = readTensors();
    const { size, segments, episodes, decisions, metrics } = JSON.parse(`${metadata.batch}`);
    const first = rollout.extend(size);
    for (const [name, column, width] of rollout.collected) {
      const values = tensors.get(name)?.values;
      if (values?.length !== size * width) throw damaged(`a worker's "${name}" do not fit this run`);
      column.set(values, first * width);
    }
    for (const { rows, finalRow, ...rest } of segments as Segment[])
      rollout.segments.push({
        ...rest,
        rows: rows.map((row) => first + row),
        finalRow: finalRow === undefined ? undefined : first + finalRow,
      });
    return { episodes, decisions, metrics: metrics.map((totals: []) => new Map(totals)) };
  });
  return joinSummaries(summaries);
}

export function joinSummaries(summaries: readonly BatchSummary[]): BatchSummary {
  return {
    episodes: summaries.flatMap(({ episodes }) => episodes),
    decisions: summaries.reduce((sum, { decisions }) => sum + decisions, 0),
    metrics: summaries.flatMap(({ metrics }) => metrics),
  };
}
