import type { Arena } from "./arena.js";
import { binary, bind } from "./built/encoding.js";

/** Gives the acting arena the `EncoderKernels`. They are a module apart, so that a policy which needs none is smaller. */
export function addEncoderKernels({ kernels, memory }: Arena): void {
  if ("brgemm" in kernels) return;
  const instance = new WebAssembly.Instance(new WebAssembly.Module(binary), { env: { memory } });
  Object.assign(kernels, bind(instance.exports as never));
}
