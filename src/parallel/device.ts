import { UsageError } from "../base/errors.js";
import { type LearningArena, openLearningArena, releaseArena, supportsFma } from "../kernels/backends.js";
import type { Network } from "../network/network.js";
import type { Backend, ResolvedOptions } from "../options/options.js";
import { platform } from "./platform.js";
import { singleThread, type ThreadPool } from "./thread-pool.js";

/** An update has work for at most this many threads: four shards, for each of two networks. */
export const MAX_THREADS = 8;
/** Below this width, calling a BLAS costs more than it saves. */
const BLAS_WIDTH = 32;

/** Where a run computes: its memory, kernels and threads. All of the run's learners share it. */
export interface Device {
  readonly arena: LearningArena;
  readonly backend: Backend;
  readonly pool: ThreadPool;
  /** Ends the threads, and lets another run use the memory. */
  close(): Promise<void>;
}

/** The choice depends only on the options and on what is installed, never on a timing, so a seed repeats its run. */
export async function openDevice(
  options: Pick<ResolvedOptions, "backend" | "threads">,
  network: Network,
): Promise<Device> {
  const { backend: wanted, threads: asked } = options;
  if (asked !== "auto" && asked > 1 && !platform.openThreadPool)
    throw new UsageError("Option threads needs Node: a browser learns on one.");
  const wideEnoughForBlas = network.parameters.some(
    ({ shape }) => shape.length === 2 && Math.min(...shape) >= BLAS_WIDTH,
  );
  const { backend, arena, threadSafe } = await (wanted === "auto"
    ? openFastest(wideEnoughForBlas)
    : openBackend(wanted));

  const threads = threadSafe ? Math.min(asked === "auto" ? platform.cores() : asked, MAX_THREADS) : 1;
  const accelerator = backend === "native" || backend === "blas" ? backend : undefined;
  const pool = (threads > 1 && platform.openThreadPool?.(arena, { threads, accelerator })) || singleThread(arena);
  return { arena, backend, pool, close: () => pool.close().then(() => releaseArena(arena)) };
}

interface OpenBackend extends Pick<Device, "backend" | "arena"> {
  readonly threadSafe: boolean;
}

async function openFastest(wideEnoughForBlas: boolean): Promise<OpenBackend> {
  for (const backend of ["native", "blas", "fma"] as const) {
    try {
      if (backend !== "blas" || (wideEnoughForBlas && !platform.loadAccelerator(backend).slow))
        return await openBackend(backend);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  }
  return openBackend("portable");
}

/** Throws a `UsageError` with the cause if the backend cannot run here. */
async function openBackend(backend: Backend): Promise<OpenBackend> {
  const accelerator = backend === "native" || backend === "blas" ? platform.loadAccelerator(backend) : undefined;
  if ((backend === "fma" || backend === "native") && !supportsFma()) {
    throw new UsageError(`The "${backend}" backend needs relaxed SIMD, which this engine lacks. Use "auto".`);
  }
  const arena = await openLearningArena(backend !== "portable" && supportsFma() ? "fma" : "portable", accelerator);
  return { backend, arena, threadSafe: accelerator?.threadSafe ?? true };
}
