import type { Arena } from "../kernels/arena.js";
import { allocateDecisions, type Decisions } from "../policy/decisions.js";
import type { Layouts } from "../spaces/layout.js";

/** A run of consecutive decisions in one episode. It ends in a termination, or with a state to bootstrap from. */
export interface Segment {
  /** The number of its episode, and how many decisions of that episode came before it. */
  readonly episode: number;
  readonly firstStep: number;
  readonly rows: number[];
  /** The row of the observation that the last action led to, unless the episode terminated there. */
  finalRow?: number;
}

/** A row for each decision: what the policy saw and chose, what that paid, and what the estimator made of it. */
export interface Table extends Decisions {
  readonly rewards: Float64Array;
  readonly values: Float64Array;
  readonly advantages: Float64Array;
  readonly valueTargets: Float64Array;
  /** Not a column: the rows of the decisions, in the order in which they are learned from. */
  readonly order: Int32Array;
}

export function allocateTable(arena: Arena, layouts: Layouts, masked: boolean, capacity: number): Table {
  const column = (): Float64Array => arena.allocate(Float64Array, capacity);
  return {
    ...allocateDecisions(arena, layouts, masked, capacity),
    rewards: column(),
    values: column(),
    advantages: column(),
    valueTargets: column(),
    order: arena.allocate(Int32Array, capacity),
  };
}

/** One batch of experience. Rows are in the order in which they happened, and the segments tell which go together. */
export class Rollout {
  table: Table;
  segments: Segment[] = [];
  /** The rows in use, among them the final observations of segments. */
  size = 0;

  constructor(
    private readonly arena: Arena,
    readonly layouts: Layouts,
    private readonly masked: boolean,
    private capacity: number,
  ) {
    this.table = this.allocate();
  }

  static bytesPerRow({ observation, action }: Layouts): number {
    return 8 * (observation.size + 2 * action.size + 5) + 4 + action.categories;
  }

  clear(): void {
    this.size = 0;
    this.segments = [];
  }

  /** Appends a row that holds row `from` of the given observations and masks, and returns it. */
  add(source: Pick<Decisions, "observations" | "masks">, from: number): number {
    if (this.size === this.capacity) this.grow();
    const { observations, masks } = this.table;
    copyRow(source.observations, from, observations, this.size, this.layouts.observation.size);
    if (masks && source.masks) {
      const { categories } = this.layouts.action;
      masks.set(source.masks.subarray(from * categories, (from + 1) * categories), this.size * categories);
    }
    return this.size++;
  }

  /** Lists the row of every decision in the table's order, segment by segment: so who played an episode does not matter. */
  decisionRows(): Int32Array {
    const { order } = this.table;
    let next = 0;
    for (const { rows } of this.segments) for (let step = 0; step < rows.length; step++) order[next++] = rows[step];
    return order.subarray(0, next);
  }

  private grow(): void {
    const old = this.table;
    this.capacity *= 2;
    this.table = this.allocate();
    for (const key of Object.keys(old) as (keyof Table)[]) this.table[key]?.set(old[key] ?? []);
  }

  private allocate(): Table {
    return allocateTable(this.arena, this.layouts, this.masked, this.capacity);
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
