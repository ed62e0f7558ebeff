import type { RowSelection } from "../kernels/kernels.js";
import type { Matrix } from "../kernels/matrix.js";

/** One stage of a network. Its constructor declares its parameters and allocates its output. */
export interface Layer {
  readonly output: Activations;
  forward(batch: Batch): void;
}

/** A layer's output for a batch. */
export interface Activations extends Matrix {
  readonly values: Float32Array;
  /** More than 1 where the same weights are applied to several rows of each sample, as with action features. */
  readonly rowsPerSample: number;
  /** The code of the activation that gave these values. The gradient that is kept for them is the one before it. */
  readonly activation: number;
}

/** The columns of a rollout that a network reads and writes. */
export interface NetworkColumns {
  /** As the environment gave them, before any normalising. */
  readonly observations: Float64Array;
  /** With memory, the hidden state before and after each decision: first the actor's, then any critic's. */
  readonly hiddenStates: Float32Array | undefined;
  readonly nextHiddenStates: Float32Array;
  /** The width of those two columns. */
  readonly hiddenSize: number;
}

/** The samples that pass through a network together. */
export interface Batch<Columns extends NetworkColumns = NetworkColumns> extends RowSelection {
  readonly columns: Columns;
  /**
   * Present if the rows are sequences, packed as in PyTorch's PackedSequence: the first step of every sequence, then the
   * second step of each that has one, and so on, with the longest sequences first. It counts the rows of each time step.
   */
  readonly batchSizes?: readonly number[];
}
