import type { RandomStream } from "../base/random.js";
import type { Arena } from "../kernels/arena.js";
import type { ColumnShape, PolicyColumns } from "../policy/columns.js";
import type { FrameStack } from "../policy/frame-stack.js";
import type { Layouts } from "../spaces/layout.js";
import { newestFrame } from "../spaces/values.js";
import { allocateColumns, bytesForRows, COLLECTED, type RolloutColumns } from "./columns.js";

/** Consecutive decisions by one player in one episode. They end in a termination, or with an observation to bootstrap from. */
export interface Segment {
  /** The number of its episode, and how many of the player's decisions came before it. */
  readonly episode: number;
  readonly firstStep: number;
  /** The round of its batch in which it began. */
  readonly round?: number;
  readonly rows: number[];
  /** The row of the observation that the last action led to, unless the episode terminated there. */
  finalRow?: number;
  /** Whether the episode was truncated there, rather than left to go on in the next batch. */
  truncated?: boolean;
  /** Whether its first decision was taken in an earlier batch, by an earlier policy. */
  readonly carried?: boolean;
}

/** Chooses the actions of `count` rows from `first` on, each with its own random stream. */
export type ChooseActions = (
  columns: RolloutColumns,
  first: number,
  count: number,
  streams: readonly RandomStream[],
) => void;

/** One batch of experience. Rows are in the order in which they happened, and the segments tell which belong together. */
export class RolloutBuffer {
  /** Replaced whenever the buffer grows. */
  columns: RolloutColumns;
  segments: Segment[] = [];
  /** How many rows are in use, counting the final observations of segments. */
  size = 0;
  /** The rows of the decisions, as `listRows` last listed them. It is a view of `columns.order`. */
  rows: Int32Array = new Int32Array(0);
  readonly layouts: Layouts;
  /** The addresses at which the columns begin and end. */
  private start: number;
  private end: number;

  constructor(
    private readonly arena: Arena,
    private readonly shape: ColumnShape,
    private capacity: number,
  ) {
    this.layouts = shape.layouts;
    this.start = arena.used;
    this.columns = allocateColumns(arena, shape, capacity);
    this.end = arena.used;
  }

  /** How many rows there is memory for. */
  get maxRows(): number {
    // The size is linear in the rows, apart from the columns' padding, which is at most twice what it is for no rows.
    const [padding, block] = [0, 64].map((rows) => bytesForRows(this.shape, rows));
    return Math.floor(((this.arena.limit ?? 0) - this.nextStart - 2 * padding) / ((block - padding) / 64));
  }

  clear(): void {
    this.size = 0;
    this.segments = [];
  }

  /** Appends `count` rows for the caller to fill, and returns the first. Read `columns` again afterwards. */
  extend(count: number): number {
    if (this.size + count > this.capacity) this.grow(this.size + count);
    this.size += count;
    return this.size - count;
  }

  /** Appends a row that holds row `from` of the given observations and masks, and what the player remembers. Returns the row. */
  add(
    source: Pick<PolicyColumns, "observations" | "pixels" | "masks">,
    from: number,
    { hiddenState, frameStack }: { hiddenState?: Float32Array; frameStack?: FrameStack },
  ): number {
    const row = this.extend(1);
    const { observations, pixels, frames = 1, masks, hiddenStates, hiddenSize } = this.columns;
    const frame = newestFrame(this.layouts.observation, source, from);
    if (frame) {
      const newest = ((row + 1) * frames - 1) * frame.length;
      frameStack?.copyTo(pixels.subarray(row * frames * frame.length, newest));
      pixels.set(frame, newest);
    }
    if (hiddenState)
      hiddenStates?.set(
        hiddenState.length > hiddenSize ? hiddenState.subarray(0, hiddenSize) : hiddenState,
        row * hiddenSize,
      );
    copyRow(source.observations, from, observations, row, this.layouts.observation.size);
    if (masks && source.masks) {
      const { categoryCount } = this.layouts.action;
      for (let index = 0; index < categoryCount; index++)
        masks[row * categoryCount + index] = source.masks[from * categoryCount + index];
    }
    return row;
  }

  /** The columns that collecting fills and learning reads. */
  get collected(): [name: string, values: Float64Array | Float32Array | Uint8Array, width: number][] {
    return COLLECTED.flatMap((name) => {
      const values = this.columns[name];
      return values?.length ? [[name, values, values.length / this.capacity]] : [];
    });
  }

  /** A row's numbers in all the collected columns. */
  readRow(row: number): number[] {
    return this.collected.flatMap(([, values, width]) => [...values.subarray(row * width, (row + 1) * width)]);
  }

  /** Appends what `readRow` returned, and returns its row. */
  appendRow(numbers: readonly number[]): number {
    const row = this.extend(1);
    let at = 0;
    for (const [, values, width] of this.collected) {
      values.set(numbers.slice(at, at + width), row * width);
      at += width;
    }
    return row;
  }

  /**
   * Lists the row of every decision in `rows`, segment by segment, so that the order does not depend on which copy played
   * an episode. Each segment is cut into sequences of at most `sequenceLength`. A carried decision is a sequence by
   * itself, since the hidden state after it came from other weights.
   */
  listRows(sequenceLength = 1): void {
    const { order, timeIndices } = this.columns;
    let next = 0;
    for (const { rows, carried } of this.segments) {
      for (let step = 0; step < rows.length; step++) {
        if (sequenceLength > 1) timeIndices[next] = (carried && step > 0 ? step - 1 : step) % sequenceLength;
        order[next++] = rows[step];
      }
    }
    timeIndices[next] = 0;
    this.rows = order.subarray(0, next);
  }

  /** Columns that are the last thing in their arena grow in place. Others move to its end, and leave their place unused. */
  private get nextStart(): number {
    return this.arena.used === this.end ? this.start : this.arena.used;
  }

  private grow(rows: number): void {
    const { arena, shape, nextStart } = this;
    const capacity = Math.max(rows, Math.min(Math.ceil(1.5 * this.capacity), this.maxRows));
    // If there is not enough memory, this throws before any column has been changed.
    arena.growTo?.(nextStart + bytesForRows(shape, capacity));
    // Observations and pixels are too large to copy out and back, as the other columns are.
    const { hiddenSize: _, frames: _frames, observations, pixels, ...others } = this.columns;
    const copies = Object.entries(others).map(
      ([name, values]) => [name as keyof typeof others, values?.slice()] as const,
    );
    const oldEnd = this.end;
    arena.used = nextStart;
    this.columns = allocateColumns(arena, shape, capacity);
    [this.start, this.end, this.capacity] = [nextStart, arena.used, capacity];
    // In place, the observations stay where they are, since they come first. The pixels come next, and move up.
    const bytes = new Uint8Array(arena.memory.buffer);
    const { byteOffset: pixelsAddress } = this.columns.pixels;
    bytes.copyWithin(pixelsAddress, pixels.byteOffset, pixels.byteOffset + pixels.length);
    if (this.columns.observations.byteOffset === observations.byteOffset) {
      // Only what the old columns held is cleared. Memory above them is zero, and takes no pages until it is touched.
      bytes.fill(0, observations.byteOffset + observations.byteLength, Math.min(pixelsAddress, oldEnd));
      bytes.fill(0, pixelsAddress + pixels.length, oldEnd);
    } else this.columns.observations.set(observations);
    for (const [name, values] of copies) this.columns[name]?.set(values ?? []);
  }
}

export function copyRow(source: Float64Array, from: number, target: Float64Array, to: number, width: number): void {
  if (width > 64) target.set(source.subarray(from * width, (from + 1) * width), to * width);
  else for (let column = 0; column < width; column++) target[to * width + column] = source[from * width + column];
}

export function pick(column: Float64Array, rows: ArrayLike<number>): Float64Array {
  const picked = new Float64Array(rows.length);
  for (let index = 0; index < rows.length; index++) picked[index] = column[rows[index]];
  return picked;
}
