// How threads share out the tasks of a job, through shared memory alone.
//
// The main thread writes the job into a slot for each task. Whoever swaps a slot for 0 has that task. Each thread
// starts at its own share of the slots, so the same weights stay in the same cache, and then takes what is left: a
// helper that is late, asleep or not yet started delays nothing.
import type { Workbench } from "../../learner/tasks.js";

/** Places in the board. `round` rises with each job, and `tasks` is −1 at the end. `done` has a cache line to itself. */
export const Place = {
  round: 0,
  tasks: 1,
  sleepers: 2,
  slots: 3,
  done: 32,
  waiting: 33,
  failure: 34,
  loading: 35,
  /** How many helpers have started. */
  started: 36,
} as const;
const MESSAGE_AT = 256;
const MESSAGE_BYTES = 2048;

/** Longer than the usual gap between two jobs, and short against the slice of time that a thread is given. */
const SPIN_MILLISECONDS = 1;

export function createBoard(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(MESSAGE_AT + MESSAGE_BYTES));
}

/** Does every task that it can claim, and returns how many that was. */
export function claimTasks(board: Int32Array, bench: Workbench, thread: number, threads: number): number {
  const tasks = Atomics.load(board, Place.tasks);
  const start = tasks < threads ? thread : Math.floor((thread * tasks) / threads);
  let claimed = 0;
  for (let turn = 0; turn < tasks; turn++) {
    const task = (start + turn) % tasks;
    const job = Atomics.load(board, Place.slots + task) && Atomics.exchange(board, Place.slots + task, 0);
    if (job === 0) continue;
    bench.perform(job, task);
    claimed++;
  }
  return claimed;
}

/** Waits for a place to change from `value`: first by spinning, then asleep for up to `milliseconds`, counted in `sleepers`. */
export function awaitChange(
  board: Int32Array,
  place: number,
  value: number,
  sleepers: number,
  milliseconds: number,
): void {
  let deadline = 0;
  for (let spins = 1; Atomics.load(board, place) === value; spins++) {
    if (spins % 256 !== 0) continue;
    deadline ||= performance.now() + SPIN_MILLISECONDS;
    if (performance.now() < deadline) continue;
    Atomics.add(board, sleepers, 1);
    Atomics.wait(board, place, value, milliseconds);
    Atomics.sub(board, sleepers, 1);
    return;
  }
}

/** Adds to a place, and wakes whoever sleeps on it. */
export function announce(board: Int32Array, place: number, amount: number, sleepers: number): void {
  Atomics.add(board, place, amount);
  if (Atomics.load(board, sleepers) > 0) Atomics.notify(board, place);
}

/** A thread that is waiting gets no events, so a failure too goes through the board. */
export function postFailure(board: Int32Array, message: string): void {
  const bytes = new TextEncoder().encode(message).subarray(0, MESSAGE_BYTES);
  if (Atomics.load(board, Place.failure) > 0) return;
  new Uint8Array(board.buffer, MESSAGE_AT).set(bytes);
  Atomics.store(board, Place.failure, bytes.length);
  Atomics.notify(board, Place.done);
}

export function readFailure(board: Int32Array): string {
  return new TextDecoder().decode(new Uint8Array(board.buffer, MESSAGE_AT, Atomics.load(board, Place.failure)).slice());
}
