import type { Arena } from "../kernels/arena.js";
import type { NetworkColumns } from "../network/layer.js";
import type { Layouts } from "../spaces/layout.js";

/** The columns that a policy reads and writes when it acts, with a row for each decision. Values are in their flat form. */
export interface PolicyColumns extends NetworkColumns {
  /** Present where the environment restricts the choices, or an action points to a list. */
  readonly masks: Uint8Array | undefined;
  /** What was drawn from the distribution, which is what the policy learns from. */
  readonly samples: Float64Array;
  /** What the environment is given: the samples, scaled and clipped to their bounds. */
  readonly actions: Float64Array;
  readonly logProbabilities: Float64Array;
}

/** What the widths of the columns depend on. */
export interface ColumnShape {
  readonly layouts: Layouts;
  readonly masked: boolean;
  readonly hiddenSize?: number;
  readonly frames?: number;
}

export function allocatePolicyColumns(arena: Arena, shape: ColumnShape, rows: number): PolicyColumns {
  const { layouts, masked, hiddenSize = 0, frames = 1 } = shape;
  const { observation, action } = layouts;
  return {
    observations: arena.allocate(Float64Array, rows * observation.size),
    pixels: arena.allocate(Uint8Array, rows * frames * observation.frameSize),
    frames,
    masks: masked || action.pointsToList ? arena.allocate(Uint8Array, rows * action.categoryCount) : undefined,
    samples: arena.allocate(Float64Array, rows * action.size),
    actions: arena.allocate(Float64Array, rows * action.size),
    logProbabilities: arena.allocate(Float64Array, rows),
    hiddenStates: hiddenSize ? arena.allocate(Float32Array, rows * hiddenSize) : undefined,
    nextHiddenStates: arena.allocate(Float32Array, rows * hiddenSize),
    hiddenSize,
  };
}
