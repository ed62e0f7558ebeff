import { createRequire } from "node:module";
import { UsageError } from "../../base/errors.js";
import type { Backend } from "../../options/options.js";

export type Koffi = typeof import("koffi");

export function loadKoffi(backend: Backend): Koffi {
  try {
    return createRequire(import.meta.url)("koffi");
  } catch {
    throw new UsageError(
      `The "${backend}" backend needs the optional package koffi. Run npm install koffi, or use backend "auto".`,
    );
  }
}

/** Where a shared WebAssembly memory lies in the process. It never moves, even when it grows. */
export function addressOf(koffi: Koffi, memory: WebAssembly.Memory): bigint {
  return koffi.address(new Uint8Array(memory.buffer));
}
