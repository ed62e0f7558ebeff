// The migration of a checkpoint from format version 1. `docs/run-folder.md` lists the tensors of today's version.
import { type Moments, NO_MOMENTS, packMoments } from "../base/statistics.js";
import type { Tensors } from "../formats/safetensors.js";

/** Rewrites the tensors in place. What version 1 did not keep starts as it does in a new run. */
export function upgradeVersion1(tensors: Tensors): void {
  const read = (name: string): number[] => Array.from(tensors.get(`state.${name}`)?.values ?? []);
  const write = (name: string, values: ArrayLike<number>): unknown =>
    tensors.set(`state.${name}`, { shape: [values.length], values: Float64Array.from(values) });
  const append = (name: string, ...values: number[]): unknown => write(name, [...read(name), ...values]);

  // The critic has moved into the policy.
  const [parameters, units] = ["critic.parameters", "valueUnits"].map((name) => tensors.get(`state.learner.${name}`));
  if (parameters && units) tensors.set("critic.parameters", parameters).set("critic.units", units);

  const [mean, scale] = [tensors.get("observation.mean")?.values ?? [], read("normalizer.inherited")];
  const inputs = [...toMoments(read("normalizer.boxes")), ...toMoments(read("normalizer.features"))].map(
    (own, index) =>
      scale[index] > 0 ? { count: Infinity, mean: mean[index], variance: 1 / (scale[index] * scale[index]) } : own,
  );
  write("normalizer.all", packMoments(inputs));
  write("normalizer.recent", packMoments(inputs.map(() => NO_MOMENTS)));
  write(
    "normalizer.extremes",
    inputs.flatMap(() => [Infinity, -Infinity]),
  );
  write("normalizer.episodes", [0]);

  write("estimation.returns", packMoments(toMoments(read("estimation.returns"))));
  write("estimation.advantages", [0, 0, 0, 0]);
  write("estimation.endings", [Infinity, -Infinity]);
  write("estimation.largest", [0, 0]);
  append("batches.counts", 1);
  write("batches.paysAfterLeaving", [0]);
  append("progress.counts", Math.min(read("progress.counts")[1], read("progress.returns").length));
  append("selection.best", 0, read("selection.best")[2], -1);
  append("league.judge.standing", 0);
  write("league.rivalry.returns", packMoments(toMoments(read("league.rivalry.returns"))));
}

/** Version 1 stored one count, then each column's mean, then each one's sum of squared deviations. */
function toMoments([count, ...rest]: number[]): Moments[] {
  const columns = rest.length / 2;
  return rest
    .slice(0, columns)
    .map((mean, column) => ({ count, mean, variance: rest[columns + column] / (count || 1) }));
}
