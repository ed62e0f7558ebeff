import type { ForwardKernels } from "./kernels.js";
import type { Matrix } from "./matrix.js";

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
export class Arena<Kernels extends ForwardKernels = ForwardKernels> {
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

/** A matrix with the same value everywhere, which takes the memory of one row. */
export function constantMatrix(arena: Arena, columns: number, value: number): Matrix {
  return { address: arena.allocate(Float32Array, columns).fill(value).byteOffset, columns, stride: 0 };
}

export function paddedBytes(Type: ArrayType<unknown>, length: number): number {
  return Math.ceil(((length + 4) * Type.BYTES_PER_ELEMENT) / CACHE_LINE) * CACHE_LINE;
}

/**
 * An arena that has no memory, and only counts. Build an object in it to find out how many bytes it needs, or to look at
 * its structure. Its arrays are empty, and it has no kernels.
 */
export function countingArena<Counting extends Arena>(): Counting {
  return {
    used: 0,
    kernels: {},
    allocate<Values>(Type: ArrayType<Values>, length: number): Values {
      this.used += paddedBytes(Type, length);
      return new Type(new ArrayBuffer(0), 0, 0);
    },
  } as Counting;
}

/** How many bytes `build` allocates. */
export function measure<Counting extends Arena>(build: (arena: Counting) => unknown): number {
  const arena = countingArena<Counting>();
  build(arena);
  return arena.used;
}
