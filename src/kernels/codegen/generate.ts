// Generates the modules in `../built/`. `scripts/build-kernels.js` writes them.
import type { NativeCode } from "../native-layout.js";
import { ACTING, ALL, ENCODING, NATIVE } from "../source/index.js";
import type { Target } from "./builder.js";
import { type BuiltKernel, buildKernel } from "./kernel.js";
import { assembleWasm, wasmBindings } from "./wasm.js";
import { assembleCpuProbes, assembleX86, x86Bindings } from "./x86.js";

// A tile needs at least eight sums to hide the latency of a multiply-add. V8 runs out of registers with more.
const WASM = {
  lanes: 4,
  fuse: false,
  spareRegisters: 8,
  tiles: [
    [4, [2, 1]],
    [1, [8, 4, 1]],
  ],
} as const;
const TARGETS = {
  // The runtime acts on one observation at a time, and is smaller without the tall tiles.
  acting: { ...WASM, fma: false, tiles: [[1, [8, 1]]] },
  encoding: { ...WASM, fma: false, tiles: WASM.tiles.slice(1) },
  portable: { ...WASM, fma: false },
  fma: { ...WASM, fma: true },
  avx2: {
    lanes: 8,
    fuse: true,
    fma: true,
    spareRegisters: 7,
    tiles: [
      [4, [3, 2, 1]],
      [1, [8, 2, 1]],
    ],
  },
  avx512: {
    lanes: 16,
    fuse: true,
    fma: true,
    spareRegisters: 20,
    tiles: [
      [8, [2, 1]],
      [4, [4, 2, 1]],
      [1, [8, 4, 2, 1]],
    ],
  },
} satisfies Record<string, Target>;

/** The text of each module, by name. */
export function generate(): Record<string, string> {
  const build = (kernels: object, target: keyof typeof TARGETS): BuiltKernel[] =>
    Object.entries(kernels).map(([name, kernel]) => buildKernel(name, kernel, TARGETS[target]));
  const native = ({ bytes, entries }: NativeCode): string =>
    JSON.stringify({ base64: Buffer.from(bytes).toString("base64"), entries });
  const [portable, fma] = [build(ALL, "portable"), build(ALL, "fma")];
  const [avx2, avx512] = [build(NATIVE, "avx2"), build(NATIVE, "avx512")];
  const wasmExports = "Record<string, (...numbers: number[]) => never>";
  // In hexadecimal, the bytes compress best.
  const forActing = (kernels: BuiltKernel[], type: string, constantsAddress: number): string =>
    `import type { ${type} } from "../kernels.js";
export const binary = /* @__PURE__ */ Uint8Array.from("${Buffer.from(assembleWasm(kernels, { constantsAddress })).toString("hex")}".match(/../g) as string[], (pair) => parseInt(pair, 16));
export const bind: (exports: ${wasmExports}) => ${type} = ${wasmBindings(kernels)};`;
  return {
    acting: forActing(build(ACTING, "acting"), "ForwardKernels", 64),
    encoding: forActing(build(ENCODING, "encoding"), "EncoderKernels", 1024),
    // Learning memory is shared, so that it can grow without detaching the typed arrays in it.
    wasm: `import type { Kernels } from "../kernels.js";
export const portableBinary = new Uint8Array([${assembleWasm(portable, { shared: true })}]);
export const fmaBinary = new Uint8Array([${assembleWasm(fma, { shared: true })}]);
export const bindWasm: (exports: ${wasmExports}) => Kernels = ${wasmBindings(fma)};`,
    x86: `import type { Kernels } from "../kernels.js";
export const cpuProbes = ${native(assembleCpuProbes())};
export const avx2 = ${native(assembleX86(avx2, false))};
export const avx512 = ${native(assembleX86(avx512, true))};
export const bindNative: (calls: Record<string, () => void>, ints: Int32Array, floats: Float32Array, low: number, high: number) => Partial<Kernels> = ${x86Bindings(avx2)};`,
  };
}
