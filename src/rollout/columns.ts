import { type Arena, measure } from "../kernels/arena.js";
import { allocatePolicyColumns, type ColumnShape, type PolicyColumns } from "../policy/columns.js";

/** A row for each decision: what the policy saw and chose, the reward, and the advantage and value target. */
export interface RolloutColumns extends PolicyColumns {
  readonly rewards: Float64Array;
  readonly values: Float64Array;
  readonly advantages: Float64Array;
  readonly valueTargets: Float64Array;
  /** The rows of the decisions, in the order in which they are learned from. */
  readonly order: Int32Array;
  /** For each position in `order`, how many decisions of its sequence come before it. It is 0 after the last position. */
  readonly timeIndices: Int32Array;
}

/** The columns that collecting fills and learning reads. Checkpoints store a row's numbers in this order. */
export const COLLECTED = [
  "observations",
  "pixels",
  "masks",
  "hiddenStates",
  "samples",
  "logProbabilities",
  "rewards",
] as const;

/** The one declaration of the columns. Their widths and sizes are derived from it. */
export function allocateColumns(arena: Arena, shape: ColumnShape, rows: number): RolloutColumns {
  return {
    ...allocatePolicyColumns(arena, shape, rows),
    rewards: arena.allocate(Float64Array, rows),
    values: arena.allocate(Float64Array, rows),
    advantages: arena.allocate(Float64Array, rows),
    valueTargets: arena.allocate(Float64Array, rows),
    order: arena.allocate(Int32Array, rows),
    timeIndices: arena.allocate(Int32Array, rows + 1),
  };
}

export function bytesForRows(shape: ColumnShape, rows: number): number {
  return measure((arena) => allocateColumns(arena, shape, rows));
}
