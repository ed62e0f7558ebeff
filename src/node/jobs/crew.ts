import { setTimeout } from "node:timers/promises";
import { EnvironmentError } from "../../base/errors.js";
import { describeTimeout } from "../../environment/copies.js";
import { builtFile } from "../files.js";
import type { Task } from "../job-worker.js";
import { watchTurns } from "../watchdog.js";
import type { Job, OutcomeOf, Placement } from "./jobs.js";

/** Threads that do jobs. */
interface Crew {
  run<Given extends Job>(job: Given, placement: Placement, signal?: AbortSignal): Promise<OutcomeOf<Given>>;
  /** Loads an environment on every thread, so that no job waits for that. */
  prepare(placement: Placement): Promise<unknown>;
  /** Jobs under way get a moment to save their runs, and then reject. */
  close(): Promise<void>;
}

const GRACE_MILLISECONDS = 1500;

export async function openCrew(maxThreads: number): Promise<Crew> {
  const { Tinypool } = await import("tinypool");
  const stop = new Int32Array(new SharedArrayBuffer(4));
  // A thread that waits by Atomics would run no timers between jobs.
  const pool = new Tinypool({
    filename: builtFile("job-worker.cjs"),
    minThreads: maxThreads,
    maxThreads,
    useAtomics: false,
    workerData: stop,
    execArgv: [],
  });
  // A thread that fails between jobs is replaced.
  pool.on("error", () => {});
  const running = new Set<Promise<unknown>>();
  return {
    async run(job, placement, signal) {
      signal?.throwIfAborted();
      const pulse = new Int32Array(new SharedArrayBuffer(8));
      signal?.addEventListener("abort", () => Atomics.store(pulse, 1, 1));
      const stuck = new AbortController();
      // Aborting a task ends its thread, and the pool starts another.
      const outcome = pool.run({ ...placement, job, pulse } satisfies Task, { signal: stuck.signal });
      const stopWatching = watchTurns(
        job.patience,
        () => [pulse[0] > 0 ? 0 : -1, pulse[0]],
        (seconds) => stuck.abort(new EnvironmentError(`The environment is stuck: ${describeTimeout(seconds)}`)),
      );
      running.add(outcome);
      try {
        return await outcome;
      } catch (error) {
        throw stuck.signal.reason ?? error;
      } finally {
        stopWatching();
        running.delete(outcome);
      }
    },
    prepare: (placement) => Promise.allSettled(pool.threads.map(() => pool.run(placement satisfies Task))),
    async close() {
      Atomics.store(stop, 0, 1);
      pool.cancelPendingTasks();
      await Promise.race([Promise.allSettled(running), setTimeout(GRACE_MILLISECONDS, undefined, { ref: false })]);
      await pool.destroy();
    },
  };
}
