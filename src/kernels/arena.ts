import type { ActingKernels } from "./kernels.js";

export const PAGE_BYTES = 65_536;
/** 2 GiB, so that every address is a positive 32-bit integer. */
export const MEMORY_LIMIT = 2 ** 31;
const CACHE_LINE = 64;
/** The kernels keep their constants below this address. */
export const FIRST_ADDRESS = 2048;

export interface ArrayType<Values> {
  new (buffer: ArrayBufferLike, address: number, length: number): Values;
  readonly BYTES_PER_ELEMENT: number;
}

/** Kernels, and the memory that they work in. An array's `byteOffset` is the address that a kernel takes. */
export class Arena<Kernels extends ActingKernels = ActingKernels> {
  /** Where the memory can grow: the most bytes that it can have, and a call that makes it at least `bytes` long. */
  declare readonly limit?: number;
  growTo?(bytes: number): void;

  constructor(
    readonly kernels: Kernels,
    readonly memory: WebAssembly.Memory,
    /** The address of the next array. */
    public used = FIRST_ADDRESS,
  ) {}

  /** A zeroed array that lasts as long as the arena. Kernels may overrun its end by a vector of four. */
  allocate<Values>(Type: ArrayType<Values>, length: number): Values {
    const values = new Type(this.memory.buffer, this.used, length);
    this.used += paddedBytes(Type, length);
    return values;
  }
}

export function paddedBytes(Type: ArrayType<unknown>, length: number): number {
  return Math.ceil(((length + 4) * Type.BYTES_PER_ELEMENT) / CACHE_LINE) * CACHE_LINE;
}

/** A plain copy of the exports lets the engine inline the calls. */
export function kernelsOf<Kernels>({ exports }: WebAssembly.Instance): Kernels {
  return { ...exports } as Kernels;
}
