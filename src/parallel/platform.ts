// What a platform adds to the portable core: threads and native code. Node installs its own, and a browser has neither.
import { UsageError } from "../base/errors.js";
import type { Accelerator } from "../kernels/backends.js";
import type { LearningArena } from "../kernels/learning-arena.js";
import type { ThreadPool } from "./thread-pool.js";

export type AcceleratorName = "native" | "blas";

export interface ThreadPoolSettings {
  readonly threads: number;
  /** What the arena's kernels use, which each thread must load too. */
  readonly accelerator: AcceleratorName | undefined;
}

export interface Platform {
  cores(): number;
  /** If it is not available, this throws a `UsageError` that says why. */
  loadAccelerator(name: AcceleratorName): Accelerator;
  openThreadPool?(arena: LearningArena, settings: ThreadPoolSettings): ThreadPool;
}

export const platform: Platform = {
  cores: () => 1,
  loadAccelerator(name) {
    throw new UsageError(`The "${name}" backend needs Node. Use "auto".`);
  },
};
