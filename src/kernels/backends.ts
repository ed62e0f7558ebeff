import { memoryRefused } from "./acting.js";
import { FIRST_ADDRESS, MEMORY_LIMIT, PAGE_BYTES } from "./arena.js";
import { fmaBinary } from "./built/fma.js";
import { portableBinary } from "./built/portable.js";
import { allKernels, type Kernels } from "./kernels.js";
import { LearningArena } from "./learning-arena.js";

export type { LearningArena };

export interface Blas {
  /** Whether it is known to be faster than our own kernels. */
  readonly optimized: boolean;
  readonly threadSafe: boolean;
  /** The same kernels, except that large matrix products go to the BLAS. */
  accelerate(kernels: Kernels, memory: WebAssembly.Memory): Kernels;
}

const BINARIES = { portable: portableBinary, fma: fmaBinary };
const compiled: Partial<Record<keyof typeof BINARIES, Promise<WebAssembly.Module>>> = {};

let hasFma = false;

export function supportsFma(): boolean {
  hasFma ||= WebAssembly.validate(fmaBinary);
  return hasFma;
}

/** A device that refuses a memory which may grow to 2 GiB, as iOS does, is asked for half as much, down to this. */
const LEAST_LIMIT = 2 ** 27;

/**
 * The memories of arenas that have been released. The garbage collector does not count shared memory, so it would let
 * gigabytes pile up if each arena had a new one. They are held weakly, so it still frees those that are not used again.
 */
const released: { memory: WeakRef<WebAssembly.Memory>; limit: number; end: number }[] = [];

/** An empty arena. Call `releaseArena` when it is no longer needed. */
export async function openLearningArena(backend: keyof typeof BINARIES, blas?: Blas): Promise<LearningArena> {
  const { memory, limit } = reuseMemory() ?? createMemory(MEMORY_LIMIT);
  compiled[backend] ??= WebAssembly.compile(BINARIES[backend]);
  return joinArena(await compiled[backend], memory, blas, limit);
}

/** Lets the next arena have this one's memory. Call it once, when no thread will touch the arrays in it again. */
export function releaseArena({ memory, limit, end }: LearningArena): void {
  released.push({ memory: new WeakRef(memory), limit, end });
}

/** Runs `work` with an arena of the portable kernels, and releases it afterwards. */
export async function withArena<Result>(work: (arena: LearningArena) => Promise<Result>): Promise<Result> {
  const arena = await openLearningArena("portable");
  try {
    return await work(arena);
  } finally {
    releaseArena(arena);
  }
}

function reuseMemory(): Pick<LearningArena, "memory" | "limit"> | undefined {
  for (let last = released.pop(); last; last = released.pop()) {
    const memory = last.memory.deref();
    if (!memory) continue;
    new Uint8Array(memory.buffer).fill(0, FIRST_ADDRESS, last.end);
    return { memory, limit: last.limit };
  }
}

function createMemory(limit: number): Pick<LearningArena, "memory" | "limit"> {
  try {
    // Growing takes far longer than a page that is never touched.
    return { memory: new WebAssembly.Memory({ initial: 64, maximum: limit / PAGE_BYTES, shared: true }), limit };
  } catch (error) {
    if (limit > LEAST_LIMIT) return createMemory(limit / 2);
    throw memoryRefused(error);
  }
}

/** Instantiates the kernels on a memory, which may be another thread's. */
export async function joinArena(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  blas?: Blas,
  limit?: number,
): Promise<LearningArena> {
  const kernels = allKernels(await WebAssembly.instantiate(module, { env: { memory } }));
  return new LearningArena(blas?.accelerate(kernels, memory) ?? kernels, module, memory, limit);
}
