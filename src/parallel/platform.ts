// What a platform adds to the portable core: threads and a BLAS. Node installs its own, and a browser has neither.
import { UsageError } from "../base/errors.js";
import type { Blas } from "../kernels/backends.js";
import type { LearningArena } from "../kernels/learning-arena.js";
import type { ThreadPool } from "./thread-pool.js";

export interface ThreadPoolSettings {
  readonly threads: number;
  /** Whether the arena's kernels use the BLAS, which each thread must then load too. */
  readonly blas: boolean;
  /** Whether to start the other threads at once, rather than after the run has lasted a while. */
  readonly eager: boolean;
}

export interface Platform {
  cores(): number;
  /** If there is no BLAS, it throws a `UsageError` that says how to get one. */
  loadBlas(): Blas;
  openThreadPool?(arena: LearningArena, settings: ThreadPoolSettings): ThreadPool;
}

export const platform: Platform = {
  cores: () => 1,
  loadBlas() {
    throw new UsageError('The "blas" backend needs Node. Use "auto".');
  },
};
