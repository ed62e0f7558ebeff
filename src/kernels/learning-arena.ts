import { messageOf, UsageError } from "../base/errors.js";
import { Arena, type ArrayType, FIRST_ADDRESS, MEMORY_LIMIT, PAGE_BYTES, paddedBytes } from "./arena.js";
import type { Kernels } from "./kernels.js";

/** What is asked for does not fit in memory. `problem` is the message without its advice. */
export class TooLargeError extends UsageError {
  constructor(
    readonly problem: string,
    advice = "Lower hidden, envs, rolloutSteps or episodesPerUpdate.",
  ) {
    super(`Too large: ${problem}. ${advice}`);
  }
}

export function requireMemory(bytes: number, limit: number, what = "the networks and the batch"): void {
  if (bytes < limit) return;
  const where = limit < MEMORY_LIMIT ? " on this device" : "";
  throw new TooLargeError(
    `${what} would need at least ${gibibytes(bytes)} of memory, and the limit${where} is ${gibibytes(limit)}`,
  );
}

function gibibytes(bytes: number): string {
  return `${Number((bytes / 2 ** 30).toFixed(2))} GiB`;
}

/** All the kernels, in shared memory: it grows without detaching the arrays in it. */
export class LearningArena extends Arena<Kernels> {
  /** After `split`: the arena of the upper part, where that begins, and whether the part below it has run out. */
  private upper: { readonly arena: LearningArena; readonly start: number; overflowed: boolean } | undefined;

  constructor(
    kernels: Kernels,
    readonly module: WebAssembly.Module,
    memory: WebAssembly.Memory,
    override readonly limit = MEMORY_LIMIT,
    used = FIRST_ADDRESS,
  ) {
    super(kernels, memory, used);
  }

  override allocate<Values>(Type: ArrayType<Values>, length: number): Values {
    const { upper } = this;
    const end = this.used + paddedBytes(Type, length);
    if (upper) upper.overflowed ||= end > upper.start;
    if (upper?.overflowed) return upper.arena.allocate(Type, length);
    this.growTo(end);
    return super.allocate(Type, length);
  }

  override growTo(bytes: number): void {
    requireMemory(bytes, this.limit);
    const { memory } = this;
    if (bytes <= memory.buffer.byteLength) return;
    try {
      // The buffer may not show yet what another thread has added, but `grow` returns the true size.
      memory.grow(Math.max(0, Math.ceil(bytes / PAGE_BYTES) - memory.grow(0)));
    } catch (error) {
      throw new TooLargeError(`the system refused ${gibibytes(bytes)} of memory (${messageOf(error)})`);
    }
  }

  /** An arena in the same memory, which allocates from `address` on. */
  at(address: number): LearningArena {
    return new LearningArena(this.kernels, this.module, this.memory, this.limit, address);
  }

  /**
   * Keeps `bytes` more for this arena, and returns one for all the memory above. What is allocated there stays the last
   * thing in memory, and so can grow in place, unless this arena runs out and has to allocate there too.
   */
  split(bytes: number): LearningArena {
    const start = this.used + paddedBytes(Uint8Array, bytes);
    const arena = this.at(start);
    this.upper = { arena, start, overflowed: false };
    return arena;
  }

  /** The address after the last array of either part. */
  get end(): number {
    return this.upper?.arena.end ?? this.used;
  }
}
