// Whole episodes that one trainer plays for another: what it needs to be told, and what it sends back.

import { damaged } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { loadParts, saveParts } from "../base/stateful.js";
import type { Yielder } from "../base/yielder.js";
import type { MetricTotals } from "../environment/vector-env.js";
import { readSafetensors, type Tensors, writeSafetensors } from "../formats/safetensors.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { RolloutBuffer, Segment } from "../rollout/rollout-buffer.js";
import { type Checkpoint, writeCheckpoint } from "./checkpoint.js";
import type { Trainer } from "./trainer.js";

/** Has episodes `first` to `first + count − 1` played elsewhere, and gives their parcels in order. */
export type RemoteCollector = (
  snapshot: Uint8Array,
  first: number,
  count: number,
  yielder: Yielder,
) => Promise<Uint8Array[]>;

export interface Batch {
  readonly episodes: FinishedEpisode[];
  readonly decisions: number;
  readonly metrics: MetricTotals[];
}

/** A checkpoint with only what acting takes. */
export function writeSnapshot({ learner, options, engine, actingParts }: Trainer): Uint8Array {
  // With memory the critic runs beside the actor, to keep its own recurrent state.
  const policy = options.memory > 0 ? learner.savePolicy() : learner.actor.save();
  return writeCheckpoint({ policy, options, backend: engine.backend, arrays: saveParts(actingParts), inFlight: [] });
}

export function loadSnapshot(trainer: Trainer, { policy, arrays }: Checkpoint): void {
  trainer.learner.loadPolicy(policy);
  loadParts(trainer.actingParts, arrays);
}

export async function collectBatch(
  { collector, rollout, vectorEnv }: Trainer,
  first: number,
  count: number,
  yielder: Yielder,
): Promise<Uint8Array> {
  const episodes = await collector.collectEpisodes(first, count, yielder);
  const metrics = (await vectorEnv.takeMetrics()).map((totals) => [...totals]);
  const tensors: Tensors = new Map();
  for (const [name, column, width] of rollout.collected) {
    const used = column.subarray(0, rollout.size * width);
    tensors.set(name, {
      shape: [rollout.size, width],
      values: used instanceof Uint8Array ? Float32Array.from(used) : used,
    });
  }
  const { size, segments } = rollout;
  return writeSafetensors(tensors, {
    batch: toJson({ size, segments, episodes, decisions: collector.decisions, metrics }),
  });
}

/** Makes the parcels all that the rollout holds. */
export function loadBatches(rollout: RolloutBuffer, encodedBatches: readonly Uint8Array[]): Batch {
  rollout.clear();
  const batches = encodedBatches.map((batch): Batch => {
    const { metadata, readTensors } = readSafetensors(batch, "parcel");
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
  return joinBatches(batches);
}

export function joinBatches(batches: readonly Batch[]): Batch {
  return {
    episodes: batches.flatMap(({ episodes }) => episodes),
    decisions: batches.reduce((sum, { decisions }) => sum + decisions, 0),
    metrics: batches.flatMap(({ metrics }) => metrics),
  };
}
