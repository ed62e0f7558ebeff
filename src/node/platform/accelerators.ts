import type { Accelerator } from "../../kernels/backends.js";
import type { AcceleratorName } from "../../parallel/platform.js";
import { loadBlas } from "./blas.js";
import { loadNative } from "./native.js";

export function loadAccelerator(name: AcceleratorName): Accelerator {
  return name === "native" ? loadNative() : loadBlas();
}
