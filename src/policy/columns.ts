import type { Arena } from "../kernels/arena.js";
import type { Layouts } from "../spaces/layout.js";

/** A table with a row for each decision: what the policy saw, and what it chose. Values are in their flat form. */
export interface PolicyColumns {
  /** As the environment gave them, before any normalising. */
  readonly observations: Float64Array;
  /** Present where the environment restricts the choices. */
  readonly masks: Uint8Array | undefined;
  /** What was drawn from the distribution, which is what the policy learns from. */
  readonly samples: Float64Array;
  /** What the environment is given: the samples, scaled and clipped to their bounds. */
  readonly actions: Float64Array;
  readonly logProbabilities: Float64Array;
  /** With memory, the recurrent state before and after the decision: the actor's, then any critic's. */
  readonly hiddenStates: Float32Array | undefined;
  readonly nextHiddenStates: Float32Array;
  readonly hiddenSize: number;
}

export function allocatePolicyColumns(
  arena: Arena,
  { observation, action }: Layouts,
  masked: boolean,
  hiddenSize: number,
  rows: number,
): PolicyColumns {
  return {
    observations: arena.allocate(Float64Array, rows * observation.size),
    masks: masked ? arena.allocate(Uint8Array, rows * action.categoryCount) : undefined,
    samples: arena.allocate(Float64Array, rows * action.size),
    actions: arena.allocate(Float64Array, rows * action.size),
    logProbabilities: arena.allocate(Float64Array, rows),
    hiddenStates: hiddenSize ? arena.allocate(Float32Array, rows * hiddenSize) : undefined,
    nextHiddenStates: arena.allocate(Float32Array, rows * hiddenSize),
    hiddenSize,
  };
}
