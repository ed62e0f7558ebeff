import type { GradientTarget, RowSelection } from "../kernels/kernels.js";
import type { Matrix } from "../kernels/matrix.js";
import type { ObservationRows } from "../spaces/values.js";

/** One stage of a network. Its constructor declares its parameters and allocates its output. */
export interface Layer {
  readonly output: Activations;
  forward(batch: Batch): void;
}

/** A layer's output for a batch. */
export interface Activations extends Matrix {
  readonly values: Float32Array;
  /** More than 1 where the same weights are applied to several rows of each sample. With `offsets`, it is the most there can be. */
  readonly rowsPerSample: number;
  /** The code of the activation that gave these values. The gradient that is kept for them is the one before it. */
  readonly activation: number;
  /** Where columns have been scaled down: how many columns of full size they are worth. */
  readonly fanIn?: number;
  /** Present if each row holds the cells of a board or an image. */
  readonly cells?: Cells;
  /** Present if there is a row for each item of a list, packed: the first row of each sample, and then the end of the last. */
  readonly offsets?: Int32Array;
}

/** Cells lie row by row, each with its channels side by side. `pitch` is the distance from one row of cells to the next. */
export type Cells = Readonly<Record<"width" | "height" | "channels" | "pitch", number>>;

export type CellActivations = Activations & { readonly cells: Cells };

/** How many rows a batch of `size` samples has. */
export function rowsOf({ offsets, rowsPerSample }: Activations, size: number): number {
  return offsets ? offsets[size] : size * rowsPerSample;
}

/** How many cells or items one sample has. */
export function itemCount({ cells, offsets = [] as never }: Activations, sample: number): number {
  return cells ? cells.width * cells.height : offsets[sample + 1] - offsets[sample];
}

/** One sample's cells or items, with a row for each. `matrix` is laid out like `activations`. */
export function itemsOf(activations: Activations, sample: number, matrix: Matrix = activations): Matrix {
  const { cells, offsets, columns } = activations;
  const address = matrix.address + 4 * (offsets ? offsets[sample] : sample) * matrix.stride;
  return { address, columns: cells?.channels ?? columns, stride: cells?.channels ?? matrix.stride };
}

/** The same for each matrix of a backward kernel's target. */
export function targetItemsOf(activations: Activations, sample: number, target: GradientTarget): GradientTarget {
  return {
    gradient: itemsOf(activations, sample, target.gradient),
    start: itemsOf(activations, sample, target.start),
    outputs: itemsOf(activations, sample),
    activation: target.activation,
  };
}

/** The most cells or items that a sample can have, and how many numbers each has. */
export function itemShape({ cells, rowsPerSample, columns }: Activations): [count: number, size: number] {
  return cells ? [cells.width * cells.height, cells.channels] : [rowsPerSample, columns];
}

/** The columns of a rollout that a network reads and writes. */
export interface NetworkColumns extends ObservationRows {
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
