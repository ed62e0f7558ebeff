import { setFlagsFromString } from "node:v8";
import { supportsFma } from "../kernels/backends.js";

/** Node 20 has relaxed SIMD, and so the `fma` backend, only behind a flag. It takes the flag at run time. */
export function enableRelaxedSimd(): void {
  if (!supportsFma()) setFlagsFromString("--experimental-wasm-relaxed-simd");
}
