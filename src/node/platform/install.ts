import { setFlagsFromString } from "node:v8";
import { supportsFma } from "../../kernels/backends.js";
import { platform } from "../../parallel/platform.js";
import { builtFile } from "../files/built-file.js";
import { usableCores } from "../process/cores.js";
import { loadAccelerator } from "./accelerators.js";
import { WorkerThreadPool } from "./thread-pool.js";

/** Gives the library all that Node has: relaxed SIMD, threads and native code. */
export function installNode(): void {
  // Node 20 has relaxed SIMD only behind a flag, which it takes at run time.
  if (!supportsFma()) setFlagsFromString("--experimental-wasm-relaxed-simd");
  platform.cores = cores;
  platform.loadAccelerator = loadAccelerator;
  platform.openThreadPool = (arena, settings) => new WorkerThreadPool(arena, settings);
}

/** In a program that has been bundled into one file, worker threads have no script to start from. */
function cores(): number {
  try {
    builtFile("learning-worker.cjs");
    return usableCores();
  } catch {
    return 1;
  }
}
