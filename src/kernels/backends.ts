import { Arena, kernelsOf, MEMORY_LIMIT, PAGE_BYTES } from "./arena.js";
import { fmaBinary } from "./built/fma.js";
import { portableBinary } from "./built/portable.js";
import type { LearningKernels } from "./kernels.js";

export type LearningArena = Arena<LearningKernels>;

const BINARIES = { portable: portableBinary, fma: fmaBinary };
const compiled: Partial<Record<keyof typeof BINARIES, Promise<WebAssembly.Module>>> = {};

let hasFma = false;

export function supportsFma(): boolean {
  hasFma ||= WebAssembly.validate(fmaBinary);
  return hasFma;
}

/** All the kernels, in shared memory: it grows without detaching the arrays in it. */
export async function openLearningArena(backend: keyof typeof BINARIES): Promise<LearningArena> {
  compiled[backend] ??= WebAssembly.compile(BINARIES[backend]);
  // Growing takes far longer than a page that is never touched.
  const memory = new WebAssembly.Memory({ initial: 64, maximum: MEMORY_LIMIT / PAGE_BYTES, shared: true });
  return joinArena(await compiled[backend], memory);
}

export async function joinArena(module: WebAssembly.Module, memory: WebAssembly.Memory): Promise<LearningArena> {
  return new Arena(kernelsOf(await WebAssembly.instantiate(module, { env: { memory } })), module, memory);
}
