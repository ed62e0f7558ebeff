// All policies act in one memory. An engine reserves up to 10 GiB of addresses for each memory, however small it is,
// so a page can have only about a hundred. A policy keeps its own weights, and this memory is a cache of them.
import { PolicygradError } from "../base/errors.js";
import { Arena, FIRST_ADDRESS, PAGE_BYTES } from "./arena.js";
import { binary, bind } from "./built/acting.js";

/** A full cache doubles until it has this size, plus room for two of the policy that is being added. */
const CACHE_BYTES = 2 ** 26;

let current: Arena | undefined;

/**
 * The portable kernels that acting needs, in ordinary memory, which any host allows, with `bytes` free. They are under
 * 4 kB, which any browser compiles at once. When the memory is full it is cleared and a new arena is returned: the
 * arrays of the one before may no longer be used.
 */
export function actingArena(bytes = 0): Arena {
  try {
    if (!current) {
      const memory = new WebAssembly.Memory({ initial: 1 });
      const instance = new WebAssembly.Instance(new WebAssembly.Module(binary), { env: { memory } });
      current = new Arena(bind(instance.exports as never), memory);
    }
    const { kernels, memory, used } = current;
    if (bytes && used + bytes > memory.buffer.byteLength) {
      if (used < CACHE_BYTES + 2 * bytes) memory.grow(Math.ceil((used + bytes) / PAGE_BYTES));
      new Uint8Array(memory.buffer).fill(0, FIRST_ADDRESS, used);
      current = new Arena(kernels, memory);
    }
    return current;
  } catch (error) {
    throw error instanceof RangeError ? memoryRefused(error) : error;
  }
}

export function memoryRefused(error: unknown): PolicygradError {
  return new PolicygradError(
    `The system refused memory (${error}). Under ulimit -v, give Node --disable-wasm-trap-handler.`,
  );
}
