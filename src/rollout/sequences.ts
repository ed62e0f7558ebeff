// A network with memory learns from sequences: runs of one segment's decisions, which stay together in a table's order.
import { type RandomStream, shuffle } from "../base/random.js";
import type { RolloutColumns } from "./rollout-buffer.js";

/** A block of a table's rows. With memory they are sequences, as a `Recurrence` takes them, and these are its widths. */
export interface Rows {
  readonly rows: Int32Array;
  readonly widths?: readonly number[];
}

/** The place in the order at which the sequence that holds `place` begins. Without memory, each row is its own. */
export function sequenceStart({ depths }: RolloutColumns, place: number): number {
  return place - depths[place];
}

/** Shuffles the first `count` rows of the order, and keeps each sequence whole. */
export function shuffleSequences(
  { order, depths, hiddenStates }: RolloutColumns,
  count: number,
  stream: RandomStream,
): void {
  if (!hiddenStates) {
    shuffle(order.subarray(0, count), stream);
    return;
  }
  const [oldOrder, oldDepths] = [order.slice(0, count), depths.slice(0, count + 1)];
  const starts = oldOrder.map((_, place) => place).filter((place) => oldDepths[place] === 0);
  shuffle(starts, stream);
  let to = 0;
  for (let from of starts) {
    do {
      order[to] = oldOrder[from];
      depths[to++] = oldDepths[from++];
    } while (oldDepths[from] > 0);
  }
}

/** The rows that the order lists from `first` to before `end`. Sequences are interleaved, in `rows`. */
export function rowsBetween(
  { order, depths, hiddenStates }: RolloutColumns,
  first: number,
  end: number,
  rows: Int32Array,
): Rows {
  if (!hiddenStates) return { rows: order.subarray(first, end) };
  const sequences: { start: number; length: number }[] = [];
  for (let place = end; place > first; place -= depths[place - 1] + 1) {
    const length = depths[place - 1] + 1;
    sequences.push({ start: place - length, length });
  }
  sequences.sort((one, other) => other.length - one.length);
  const widths: number[] = [];
  for (let time = 0, to = 0, width = sequences.length; time < sequences[0].length; time++) {
    while (sequences[width - 1].length <= time) width--;
    for (let slot = 0; slot < width; slot++) rows[to++] = order[sequences[slot].start + time];
    widths.push(width);
  }
  return { rows: rows.subarray(0, end - first), widths };
}
