import { UsageError } from "../base/errors.js";
import { memoryRefused } from "./acting.js";
import { FIRST_ADDRESS, MEMORY_LIMIT, PAGE_BYTES } from "./arena.js";
import { bindWasm, fmaBinary, portableBinary } from "./built/wasm.js";
import type { Kernels } from "./kernels.js";
import { LearningArena } from "./learning-arena.js";
import { kernelsAgree } from "./self-check.js";

export type { LearningArena };

/** Native code that takes over some of the kernels: our own, or a BLAS. */
export interface Accelerator {
  readonly threadSafe: boolean;
  /** Set for a BLAS that is known to be no faster than WebAssembly. */
  readonly slow?: boolean;
  /** Set if it must give the same bits as the WebAssembly kernels. That is then checked. */
  readonly exact?: boolean;
  accelerate(kernels: Kernels, memory: WebAssembly.Memory): Kernels;
}

const BINARIES = { portable: portableBinary, fma: fmaBinary };
const compiled: Partial<Record<keyof typeof BINARIES, Promise<WebAssembly.Module>>> = {};

const checked = new WeakSet<Accelerator>();
let hasFma: boolean | undefined;

export function supportsFma(): boolean {
  hasFma ??= WebAssembly.validate(fmaBinary);
  return hasFma;
}

/** A device that refuses a memory which may grow to 2 GiB, as iOS does, is asked for half as much, down to this. */
const SMALLEST_MEMORY_LIMIT = 2 ** 27;

/**
 * The memories of arenas that have been released. The garbage collector does not count shared memory, so it would let
 * gigabytes pile up if each arena had a new one. They are held weakly, so it still frees those that are not used again.
 */
const released: { memory: WeakRef<WebAssembly.Memory>; limit: number; end: number }[] = [];

/** An empty arena. Call `releaseArena` when it is no longer needed. */
export async function openLearningArena(
  backend: keyof typeof BINARIES,
  accelerator?: Accelerator,
): Promise<LearningArena> {
  const { memory, limit } = reuseMemory() ?? createMemory(MEMORY_LIMIT);
  compiled[backend] ??= WebAssembly.compile(BINARIES[backend]);
  const arena = await joinArena(await compiled[backend], memory, accelerator, limit);
  if (!accelerator?.exact || checked.has(accelerator)) return arena;
  if (!kernelsAgree(arena.kernels, (await joinArena(arena.module, memory)).kernels, memory)) {
    releaseArena(arena);
    throw new UsageError(
      'The "native" backend cannot run: it disagreed with WebAssembly in a quick check. Use backend "auto".',
    );
  }
  checked.add(accelerator);
  return arena;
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
    if (limit > SMALLEST_MEMORY_LIMIT) return createMemory(limit / 2);
    throw memoryRefused(error);
  }
}

/** Instantiates the kernels on a memory, which may be another thread's. */
export async function joinArena(
  module: WebAssembly.Module,
  memory: WebAssembly.Memory,
  accelerator?: Accelerator,
  limit?: number,
): Promise<LearningArena> {
  const kernels = bindWasm((await WebAssembly.instantiate(module, { env: { memory } })).exports as never);
  return new LearningArena(accelerator?.accelerate(kernels, memory) ?? kernels, module, memory, limit);
}
