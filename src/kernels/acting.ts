import { Arena, kernelsOf, PAGE_BYTES, requireMemory } from "./arena.js";
import { actingBinary } from "./built/acting.js";

let compiled: WebAssembly.Module | undefined;

/**
 * The portable kernels that acting needs, in ordinary memory, which any host allows. Growth would detach the arrays
 * in it, so `bytes` must cover all that will be allocated. They are under 4 kB, which any browser compiles at once.
 */
export function openActingArena(bytes: number): Arena {
  requireMemory(bytes);
  compiled ??= new WebAssembly.Module(actingBinary);
  const pages = Math.ceil(bytes / PAGE_BYTES);
  const memory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  return new Arena(kernelsOf(new WebAssembly.Instance(compiled, { env: { memory } })), compiled, memory);
}
