import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import type { Part, Structured } from "../spaces/layout.js";
import { newestFrame } from "../spaces/values.js";

/** About this many numbers of a batch are read, from at least `MIN_ROWS` decisions. Reading all would slow training. */
const SAMPLE_SIZE = 2 ** 16;
const MIN_ROWS = 3;
/** Its multiples, modulo 1, are spread evenly and never fall in step with the length of an episode. */
const GOLDEN_RATIO = 0.6180339887498949;

/** The cells, pixels or items of one part, in decisions from all over a batch, as a table with a row for each. */
export function sampleItems(
  { columns, rows, layouts: { observation } }: RolloutBuffer,
  part: Part<Structured>,
): Float64Array {
  const { space, offset, size } = part;
  const count = Math.min(rows.length, Math.max(MIN_ROWS, Math.floor(SAMPLE_SIZE / size)));
  const table = new Float64Array(count * size);
  let used = 0;
  for (let index = 0; index < count; index++) {
    const row = rows[count === rows.length ? index : Math.floor((((index + 1) * GOLDEN_RATIO) % 1) * rows.length)];
    const source =
      (space.type === "image" && newestFrame(observation, columns, row)) ||
      columns.observations.subarray(row * observation.size);
    const values =
      space.type === "entities"
        ? source.subarray(offset + 1, offset + 1 + source[offset] * space.features)
        : source.subarray(offset, offset + size);
    table.set(values, used);
    used += values.length;
  }
  return table.subarray(0, used);
}
