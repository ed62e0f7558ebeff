import { Arena, PAGE_BYTES, requireMemory } from "./arena.js";
import { actingBinary } from "./built/acting.js";
import { decodeBinary } from "./kernels.js";

let compiled: Promise<WebAssembly.Module> | undefined;

/**
 * The portable kernels that acting needs, in ordinary memory, which any host allows. Growth would detach the arrays
 * in it, so `bytes` must cover all that will be allocated.
 */
export async function openActingArena(bytes: number): Promise<Arena> {
  requireMemory(bytes);
  compiled ??= WebAssembly.compile(decodeBinary(actingBinary));
  const pages = Math.ceil(bytes / PAGE_BYTES);
  return Arena.open(await compiled, new WebAssembly.Memory({ initial: pages, maximum: pages }));
}
