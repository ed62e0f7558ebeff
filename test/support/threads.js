// Makes sure that a run on several threads uses them. Left alone, a short run may end before its workers have started.
import { onTestFinished, vi } from "vitest";
import { Control } from "../../src/node/platform/control-block.js";
import { WorkerThreadPool } from "../../src/node/platform/thread-pool.js";

const { run } = WorkerThreadPool.prototype;
/** A worker that has done nothing after this many milliseconds never will. */
const TIMEOUT = 20_000;

/** Runs tasks as usual, except that the main thread waits for a worker to finish one. Returns whether one did. */
function runWithWorker(pool, task, count, args) {
  const { control, writer, workerTasks } = pool;
  const deadline = performance.now() + TIMEOUT;
  const waiting = () => !Atomics.load(control, Control.errorLength) && performance.now() < deadline;
  const lateTask = (...given) => {
    while (waiting() && Atomics.wait(control, Control.done, 0, 10) === "timed-out");
    task(...given);
  };
  // The workers get the task itself, and are not paused however busy the machine is.
  pool.writer = { write: () => writer.write(task, args) };
  Object.assign(pool, { singleThreadedUntil: 0, sharableTime: Infinity });
  try {
    run.call(pool, lateTask, count, args);
  } finally {
    pool.writer = writer;
  }
  return pool.workerTasks > workerTasks;
}

/**
 * Until the test ends, each thread pool gives a worker at least one task of each kind that it can share out.
 * Returns a map that fills up as pools are used, from each to the names of the tasks that its workers have run.
 */
export function shareWithWorkers() {
  const shared = new Map();
  const spy = vi.spyOn(WorkerThreadPool.prototype, "run").mockImplementation(function (task, count, args) {
    if (!shared.has(this)) shared.set(this, []);
    const names = shared.get(this);
    if (count < 2 || names.includes(task.name)) run.call(this, task, count, args);
    else if (runWithWorker(this, task, count, args)) names.push(task.name);
    else throw new Error(`No worker thread ran ${task.name}`);
  });
  onTestFinished(() => spy.mockRestore());
  return shared;
}
