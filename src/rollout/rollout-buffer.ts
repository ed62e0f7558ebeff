import type { RandomStream } from "../base/random.js";
import type { Arena } from "../kernels/arena.js";
import { allocatePolicyColumns, type PolicyColumns } from "../policy/columns.js";
import type { Layouts } from "../spaces/layout.js";

/** A run of consecutive decisions by one player in one episode. It ends in a termination, or with a state to bootstrap from. */
export interface Segment {
  /** The number of its episode, and how many of the player's decisions came before it. */
  readonly episode: number;
  readonly firstStep: number;
  readonly rows: number[];
  /** The row of the observation that the last action led to, unless the episode terminated there. */
  finalRow?: number;
  /** Whether the episode was truncated there, rather than left to go on in the next batch. */
  truncated?: boolean;
  /** Whether its first decision was taken in an earlier batch, by an earlier policy. */
  readonly carried?: boolean;
}

/** More than the bytes by which all the columns of a table are padded. */
const PADDING = 2048;

type Column = Float64Array | Float32Array | Uint8Array;

/** A row for each decision: what the policy saw and chose, what that paid, and what the estimator made of it. */
export interface RolloutColumns extends PolicyColumns {
  readonly rewards: Float64Array;
  readonly values: Float64Array;
  readonly advantages: Float64Array;
  readonly valueTargets: Float64Array;
  /** Not a column: the rows of the decisions, in the order in which they are learned from. */
  readonly order: Int32Array;
  /** For each place in the order, how many decisions of its sequence come before it; 0 at the place after the last. */
  readonly depths: Int32Array;
}

/** Chooses the actions of `count` rows from `first` on, each with its own random stream. */
export type ChooseActions = (
  columns: RolloutColumns,
  first: number,
  count: number,
  streams: readonly RandomStream[],
) => void;

/** What the columns' widths depend on. */
interface RolloutShape {
  readonly layouts: Layouts;
  readonly masked: boolean;
  readonly hiddenSize?: number;
}

export function allocateColumns(
  arena: Arena,
  { layouts, masked, hiddenSize = 0 }: RolloutShape,
  capacity: number,
): RolloutColumns {
  const column = (): Float64Array => arena.allocate(Float64Array, capacity);
  return {
    ...allocatePolicyColumns(arena, layouts, masked, hiddenSize, capacity),
    rewards: column(),
    values: column(),
    advantages: column(),
    valueTargets: column(),
    order: arena.allocate(Int32Array, capacity),
    depths: arena.allocate(Int32Array, capacity + 1),
  };
}

/** One batch of experience. Rows are in the order in which they happened, and the segments tell which go together. */
export class RolloutBuffer {
  columns: RolloutColumns;
  segments: Segment[] = [];
  /** The rows in use, among them the final observations of segments. */
  size = 0;

  readonly layouts: Layouts;
  /** The addresses at which the table begins and ends. */
  private start: number;
  private end: number;

  constructor(
    private readonly arena: Arena,
    private readonly shape: RolloutShape,
    private capacity: number,
  ) {
    this.layouts = shape.layouts;
    this.start = arena.used;
    this.columns = allocateColumns(arena, shape, capacity);
    this.end = arena.used;
  }

  static bytesPerRow({ layouts: { observation, action }, hiddenSize = 0 }: RolloutShape): number {
    return 8 * (observation.size + 2 * action.size + hiddenSize + 6) + action.categoryCount;
  }

  /** How many rows there is memory for. */
  get mostRows(): number {
    return Math.floor(((this.arena.limit ?? 0) - this.nextStart - PADDING) / RolloutBuffer.bytesPerRow(this.shape));
  }

  clear(): void {
    this.size = 0;
    this.segments = [];
  }

  /** Appends `count` rows for the caller to fill, and returns the first. Views of the table from before are no longer valid. */
  extend(count: number): number {
    if (this.size + count > this.capacity) this.grow(this.size + count);
    this.size += count;
    return this.size - count;
  }

  /** Appends a row that holds row `from` of the given observations and masks, and returns it. */
  add(source: Pick<PolicyColumns, "observations" | "masks">, from: number, memory?: Float32Array): number {
    const row = this.extend(1);
    const { observations, masks, hiddenStates, hiddenSize } = this.columns;
    if (memory)
      hiddenStates?.set(memory.length > hiddenSize ? memory.subarray(0, hiddenSize) : memory, row * hiddenSize);
    copyRow(source.observations, from, observations, row, this.layouts.observation.size);
    if (masks && source.masks) {
      const { categoryCount } = this.layouts.action;
      for (let index = 0; index < categoryCount; index++)
        masks[row * categoryCount + index] = source.masks[from * categoryCount + index];
    }
    return row;
  }

  /** The columns that collecting fills and learning reads. */
  get collected(): [name: string, values: Column, width: number][] {
    const { columns, layouts } = this;
    const widths = {
      observations: layouts.observation.size,
      masks: layouts.action.categoryCount,
      hiddenStates: columns.hiddenSize,
      samples: layouts.action.size,
      logProbabilities: 1,
      rewards: 1,
    };
    return Object.entries(widths).flatMap(([name, width]) => {
      const values = columns[name as keyof typeof widths];
      return values ? [[name, values, width]] : [];
    });
  }

  /** A row's numbers in all those columns. */
  readRow(row: number): number[] {
    return this.collected.flatMap(([, values, width]) => [...values.subarray(row * width, (row + 1) * width)]);
  }

  /** Appends what `readRow` gave, and returns its row. */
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
   * Lists the row of every decision in the table's order, segment by segment: so who played an episode does not
   * matter. Each segment is cut into sequences of at most `sequenceLength`. A carried decision is a sequence by itself,
   * since the next one's recurrent state came from other weights.
   */
  decisionRows(sequenceLength = 1): Int32Array {
    const { order, depths } = this.columns;
    let next = 0;
    for (const { rows, carried } of this.segments) {
      for (let step = 0; step < rows.length; step++) {
        if (sequenceLength > 1) depths[next] = (carried && step > 0 ? step - 1 : step) % sequenceLength;
        order[next++] = rows[step];
      }
    }
    depths[next] = 0;
    return order.subarray(0, next);
  }

  /** A table that is the last thing in its arena grows in place. Any other moves to the end, and leaves its place unused. */
  private get nextStart(): number {
    return this.arena.used === this.end ? this.start : this.arena.used;
  }

  private grow(rows: number): void {
    const { arena, shape, nextStart } = this;
    const capacity = Math.max(rows, Math.min(Math.ceil(1.5 * this.capacity), this.mostRows));
    // A refusal comes here, while the table is still whole.
    arena.growTo?.(nextStart + capacity * RolloutBuffer.bytesPerRow(shape) + PADDING - 1);
    // The observations come first, so in place they stay where they are. The other columns are set aside.
    const { hiddenSize: _, observations, ...others } = this.columns;
    const copies = Object.entries(others).map(
      ([name, values]) => [name as keyof typeof others, values?.slice()] as const,
    );
    if (nextStart === this.start)
      new Uint8Array(arena.memory.buffer).fill(0, observations.byteOffset + observations.byteLength, this.end);
    arena.used = nextStart;
    this.columns = allocateColumns(arena, shape, capacity);
    [this.start, this.end, this.capacity] = [nextStart, arena.used, capacity];
    if (this.columns.observations.byteOffset !== observations.byteOffset) this.columns.observations.set(observations);
    for (const [name, values] of copies) this.columns[name]?.set(values ?? []);
  }
}

export function copyRow(source: Float64Array, from: number, target: Float64Array, to: number, width: number): void {
  for (let column = 0; column < width; column++) target[to * width + column] = source[from * width + column];
}

export function pick(column: Float64Array, rows: ArrayLike<number>): Float64Array {
  const picked = new Float64Array(rows.length);
  for (let index = 0; index < rows.length; index++) picked[index] = column[rows[index]];
  return picked;
}
