import { Arena, MEMORY_LIMIT, PAGE_BYTES } from "./arena.js";
import { fmaBinary } from "./built/fma.js";
import { portableBinary } from "./built/portable.js";
import { decodeBinary, type LearningKernels } from "./kernels.js";

export type LearningArena = Arena<LearningKernels>;

const BINARIES = { portable: portableBinary, fma: fmaBinary };
const compiled: Partial<Record<keyof typeof BINARIES, Promise<WebAssembly.Module>>> = {};

let hasFma = false;

export function supportsFma(): boolean {
  hasFma ||= WebAssembly.validate(decodeBinary(fmaBinary));
  return hasFma;
}

/** All the kernels, in shared memory: it grows without detaching the arrays in it. */
export async function openLearningArena(backend: keyof typeof BINARIES): Promise<LearningArena> {
  compiled[backend] ??= WebAssembly.compile(decodeBinary(BINARIES[backend]));
  const memory = new WebAssembly.Memory({ initial: 1, maximum: MEMORY_LIMIT / PAGE_BYTES, shared: true });
  return Arena.open(await compiled[backend], memory);
}
