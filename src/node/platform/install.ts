import { availableParallelism } from "node:os";
import { platform } from "../../parallel/platform.js";
import { builtFile } from "../files/built-file.js";
import { loadAccelerator } from "./accelerators.js";
import { WorkerThreadPool } from "./thread-pool.js";

/** Gives the library all that Node has: threads and native code. */
export function installNode(): void {
  platform.cores = cores;
  platform.loadAccelerator = loadAccelerator;
  platform.openThreadPool = (arena, settings) => new WorkerThreadPool(arena, settings);
}

/** In a program that has been bundled into one file, worker threads have no script to start from. */
function cores(): number {
  try {
    builtFile("learning-worker.cjs");
    return availableParallelism();
  } catch {
    return 1;
  }
}
