// The shared memory through which threads claim tasks and wait for each other.
//
// The main thread sets a flag for each task, and a thread claims a task by clearing its flag. Each thread starts at its
// own share of the flags, so that the same weights stay in the same cache, and then takes whatever is left. A worker
// that is late, asleep or not yet started therefore delays nothing.

/** Indices into the control block. `done` begins a cache line of its own. */
export const Control = {
  /** Rises whenever there are new tasks. */
  generation: 0,
  /** How many tasks there are; −1 once the pool has closed. */
  taskCount: 1,
  sleepingWorkers: 2,
  /** The first of the tasks' flags. */
  flags: 3,
  /** How many tasks the workers have finished. */
  done: 32,
  sleepingMain: 33,
  /** The length of a worker's error message; 0 if there is none. */
  errorLength: 34,
  /** How many workers are loading a native library, and how many have started. */
  loading: 35,
  started: 36,
} as const;
const ERROR_OFFSET = 256;
const ERROR_BYTES = 2048;

/** Longer than the usual gap between two sets of tasks, and short against a thread's time slice. */
const SPIN_MILLISECONDS = 1;

export function createControlBlock(): Int32Array {
  return new Int32Array(new SharedArrayBuffer(ERROR_OFFSET + ERROR_BYTES));
}

/** Runs every task that this thread can claim, and returns how many it ran. */
export function claimTasks(control: Int32Array, thread: number, threads: number, run: (task: number) => void): number {
  const count = Atomics.load(control, Control.taskCount);
  const start = count < threads ? thread : Math.floor((thread * count) / threads);
  let claimed = 0;
  for (let step = 0; step < count; step++) {
    const task = (start + step) % count;
    if (!Atomics.load(control, Control.flags + task) || !Atomics.exchange(control, Control.flags + task, 0)) continue;
    run(task);
    claimed++;
  }
  return claimed;
}

/** Waits until an entry differs from `value`. It spins at first, then sleeps for up to `milliseconds`, counted in the entry `sleepers`. */
export function waitForChange(
  control: Int32Array,
  entry: number,
  value: number,
  sleepers: number,
  milliseconds: number,
): void {
  let deadline = 0;
  for (let spins = 1; Atomics.load(control, entry) === value; spins++) {
    if (spins % 256 !== 0) continue;
    deadline ||= performance.now() + SPIN_MILLISECONDS;
    if (performance.now() < deadline) continue;
    Atomics.add(control, sleepers, 1);
    Atomics.wait(control, entry, value, milliseconds);
    Atomics.sub(control, sleepers, 1);
    return;
  }
}

/** Adds to an entry, and wakes the threads that sleep on it. */
export function addAndNotify(control: Int32Array, entry: number, amount: number, sleepers: number): void {
  Atomics.add(control, entry, amount);
  if (Atomics.load(control, sleepers) > 0) Atomics.notify(control, entry);
}

/** The main thread receives no events while it waits, so errors go through shared memory too. The first one is kept. */
export function postError(control: Int32Array, message: string): void {
  const bytes = new TextEncoder().encode(message).subarray(0, ERROR_BYTES);
  if (Atomics.load(control, Control.errorLength) > 0) return;
  new Uint8Array(control.buffer, ERROR_OFFSET).set(bytes);
  Atomics.store(control, Control.errorLength, bytes.length);
  Atomics.notify(control, Control.done);
}

export function readError(control: Int32Array): string | undefined {
  const length = Atomics.load(control, Control.errorLength);
  return length > 0
    ? new TextDecoder().decode(new Uint8Array(control.buffer, ERROR_OFFSET, length).slice())
    : undefined;
}
