import { EnvironmentError, messageOf } from "../../base/errors.js";
import { describeTimeout } from "../../environment/vector-env.js";
import { builtFile } from "../files/built-file.js";
import { waitAtMost } from "../process/wait.js";
import { watchHeartbeat } from "../process/watchdog.js";
import type { Job, JobContext, OutcomeOf } from "./jobs.js";

export interface Task extends JobContext {
  /** Without a job, the thread only loads the environment. */
  readonly job?: Job;
  /** Two shared integers: a counter that rises while the thread's event loop runs, and 1 if the job must stop. */
  readonly heartbeat?: Int32Array;
}

export interface ThreadData {
  /** In shared memory: 1 once all work is to stop. */
  readonly stop: Int32Array;
  /** The name of a `BroadcastChannel` for warnings to the user. */
  readonly notices: string;
}

/** A pool of threads that run jobs. */
export interface JobPool {
  run<Given extends Job>(job: Given, jobContext: JobContext, signal?: AbortSignal): Promise<OutcomeOf<Given>>;
  /** Loads an environment on every thread in advance, so that no job has to wait for the loading. */
  prepare(jobContext: JobContext): Promise<unknown>;
  /** Running jobs have `GRACE_MILLISECONDS` to save their runs and close their environments. They then reject. */
  close(): Promise<void>;
}

const GRACE_MILLISECONDS = 1500;

export async function openJobPool(
  maxThreads: number,
  onNotice: (message: string) => void = console.warn,
): Promise<JobPool> {
  const { Tinypool } = await import("tinypool");
  const stop = new Int32Array(new SharedArrayBuffer(4));
  const notices = new BroadcastChannel(crypto.randomUUID());
  // Every thread runs the same code, so each distinct notice is shown only once.
  const reported = new Set<string>();
  const notifyOnce = (message: string): void => {
    if (!reported.has(message)) onNotice(message);
    reported.add(message);
  };
  notices.onmessage = ({ data }) => notifyOnce(data);
  // A thread that waits with Atomics would run no timers between jobs.
  const pool = new Tinypool({
    filename: builtFile("job-worker.cjs"),
    minThreads: maxThreads,
    maxThreads,
    useAtomics: false,
    workerData: { stop, notices: notices.name } satisfies ThreadData,
    execArgv: [],
  });
  pool.on("error", (error) => notifyOnce(`A thread failed between jobs: ${messageOf(error)}`));
  const running = new Set<Promise<unknown>>();
  return {
    async run(job, jobContext, signal) {
      signal?.throwIfAborted();
      const heartbeat = new Int32Array(new SharedArrayBuffer(8));
      signal?.addEventListener("abort", () => Atomics.store(heartbeat, 1, 1));
      const stuck = new AbortController();
      // Aborting a task ends its thread, and the pool starts another.
      const outcome = pool.run({ ...jobContext, job, heartbeat } satisfies Task, { signal: stuck.signal });
      const stopWatchdog = watchHeartbeat(
        job.timeout,
        () => [heartbeat[0] > 0 ? 0 : -1, heartbeat[0]],
        (seconds) => stuck.abort(new EnvironmentError(`The environment is stuck: ${describeTimeout(seconds)}`)),
      );
      running.add(outcome);
      try {
        return await outcome;
      } catch (error) {
        throw stuck.signal.reason ?? error;
      } finally {
        stopWatchdog();
        running.delete(outcome);
      }
    },
    prepare: (jobContext) =>
      Promise.all(pool.threads.map(() => pool.run(jobContext satisfies Task))).catch((error) => {
        throw new EnvironmentError(`On a thread: ${messageOf(error)}`);
      }),
    async close() {
      Atomics.store(stop, 0, 1);
      pool.cancelPendingTasks();
      const ending = [...running, ...pool.threads.map(() => pool.run("close"))];
      await waitAtMost(GRACE_MILLISECONDS, Promise.allSettled(ending));
      await pool.destroy();
      notices.close();
    },
  };
}
