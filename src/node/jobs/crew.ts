import { setTimeout } from "node:timers/promises";
import { builtFile } from "../files.js";
import type { Task } from "../job-worker.js";
import type { Job, OutcomeOf, Placement } from "./jobs.js";

/** Threads that do jobs. */
export interface Crew {
  run<Given extends Job>(job: Given, placement: Placement): Promise<OutcomeOf<Given>>;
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
    run(job, placement) {
      const outcome = pool.run({ ...placement, job } satisfies Task);
      running.add(outcome);
      return outcome.finally(() => running.delete(outcome));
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
