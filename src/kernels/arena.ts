import { UsageError } from "../base/errors.js";
import type { ActingKernels } from "./kernels.js";

export const PAGE_BYTES = 65_536;
/** 2 GiB, so that every address is a positive 32-bit integer. */
export const MEMORY_LIMIT = 2 ** 31;
const CACHE_LINE = 64;
/** The kernels keep their constants below this address. */
const FIRST_ADDRESS = 2048;

interface ArrayType<Values> {
  new (buffer: ArrayBufferLike, address: number, length: number): Values;
  readonly BYTES_PER_ELEMENT: number;
}

/** Kernels, and the memory that they work in. An array's `byteOffset` is the address that a kernel takes. */
export class Arena<Kernels extends ActingKernels = ActingKernels> {
  /** Whether `kernels.multiply` hands its large products to a BLAS. */
  declare usesBlas?: true;

  constructor(
    readonly kernels: Kernels,
    readonly module: WebAssembly.Module,
    readonly memory: WebAssembly.Memory,
    /** The address of the next array. */
    public used = FIRST_ADDRESS,
  ) {}

  /** A zeroed array that lasts as long as the arena. Kernels may overrun its end by a vector of four. */
  allocate<Values>(Type: ArrayType<Values>, length: number): Values {
    const address = this.used;
    const end = address + Math.ceil(((length + 4) * Type.BYTES_PER_ELEMENT) / CACHE_LINE) * CACHE_LINE;
    requireMemory(end);
    const missing = end - this.memory.buffer.byteLength;
    if (missing > 0) this.memory.grow(Math.ceil(missing / PAGE_BYTES));
    this.used = end;
    return new Type(this.memory.buffer, address, length);
  }
}

/** The same memory, handed out from `address` on: the same calls give views of the same arrays. */
export function arenaAt<Kernels extends ActingKernels>(
  { kernels, module, memory }: Arena<Kernels>,
  address: number,
): Arena<Kernels> {
  return new Arena(kernels, module, memory, address);
}

/** A plain copy of the exports lets the engine inline the calls. */
export function kernelsOf<Kernels>({ exports }: WebAssembly.Instance): Kernels {
  return { ...exports } as Kernels;
}

export function requireMemory(bytes: number, cause = "the networks and the batch"): void {
  if (bytes < MEMORY_LIMIT) return;
  throw new UsageError(
    `Too large: ${cause} would need at least ${(bytes / 2 ** 30).toFixed(1)} GiB of memory, and the limit is 2 GiB. ` +
      "Lower hidden, envs, rolloutSteps or episodesPerUpdate.",
  );
}
