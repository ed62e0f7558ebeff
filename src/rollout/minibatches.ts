// Minibatches are ranges of a rollout's `order`. A network with memory learns from sequences: runs of consecutive
// decisions, which stay together in that order. Without memory, each decision is a sequence by itself.
import { type RandomStream, shuffle } from "../base/random.js";
import type { Batch } from "../network/layer.js";
import type { RolloutColumns } from "./columns.js";
import type { RolloutBuffer } from "./rollout-buffer.js";

/** The decisions at `count` positions of the order, from `first` on. */
export interface Minibatch {
  readonly columns: RolloutColumns;
  readonly first: number;
  readonly count: number;
}

export function wholeBatch({ columns, rows }: RolloutBuffer): Minibatch {
  return { columns, first: 0, count: rows.length };
}

/** Shuffles the rollout's decisions, and splits them into minibatches of about `size` at most. */
export function shuffledMinibatches({ columns, rows }: RolloutBuffer, size: number, stream: RandomStream): Minibatch[] {
  // The minibatches are as equal as can be, so that no small remainder gets a gradient step to itself.
  const most = size === 1 ? rows.length : Math.floor(rows.length / 2);
  const length = Math.max(1, Math.min(Math.ceil(rows.length / size), most));
  if (length > 1) shuffleSequences(columns, rows.length, stream);
  const edge = (index: number): number => sequenceStart(columns, Math.ceil((index * rows.length) / length));
  return Array.from({ length }, (_, index) => ({
    columns,
    first: edge(index),
    count: edge(index + 1) - edge(index),
  })).filter(({ count }) => count > 0);
}

/** The position in the order at which the sequence that holds `position` begins. */
export function sequenceStart({ timeIndices }: RolloutColumns, position: number): number {
  return position - timeIndices[position];
}

/** Shuffles the first `count` rows of the order, and keeps each sequence whole. */
function shuffleSequences(
  { order, timeIndices, hiddenStates }: RolloutColumns,
  count: number,
  stream: RandomStream,
): void {
  if (!hiddenStates) {
    shuffle(order.subarray(0, count), stream);
    return;
  }
  const [oldOrder, oldTimes] = [order.slice(0, count), timeIndices.slice(0, count + 1)];
  const starts = oldOrder.map((_, position) => position).filter((position) => oldTimes[position] === 0);
  shuffle(starts, stream);
  let to = 0;
  for (let from of starts) {
    do {
      order[to] = oldOrder[from];
      timeIndices[to++] = oldTimes[from++];
    } while (oldTimes[from] > 0);
  }
}

/** The decisions from position `first` to before `end`, for a network. With memory, their sequences are packed into `scratch`. */
export function batchBetween(
  columns: RolloutColumns,
  first: number,
  end: number,
  scratch: Int32Array,
): Batch<RolloutColumns> {
  const { order, timeIndices, hiddenStates } = columns;
  const size = end - first;
  if (!hiddenStates) return { columns, rows: order.subarray(first, end), size };
  const sequences: { start: number; length: number }[] = [];
  for (let position = end; position > first; position -= timeIndices[position - 1] + 1) {
    const length = timeIndices[position - 1] + 1;
    sequences.push({ start: position - length, length });
  }
  sequences.sort((one, other) => other.length - one.length);
  const batchSizes: number[] = [];
  for (let time = 0, to = 0, running = sequences.length; time < sequences[0].length; time++) {
    while (sequences[running - 1].length <= time) running--;
    for (let index = 0; index < running; index++) scratch[to++] = order[sequences[index].start + time];
    batchSizes.push(running);
  }
  return { columns, rows: scratch, size, batchSizes };
}
