// The `blas` backend: cblas_sgemm, called through koffi on addresses inside the kernels' memory.
import { createRequire } from "node:module";
import { join } from "node:path";
import { messageOf, UsageError } from "../../base/errors.js";
import type { LearningArena } from "../../kernels/backends.js";
import { ZEROS } from "../../kernels/kernels.js";
import type { Blas } from "../../parallel/platform.js";

type Koffi = typeof import("koffi");
type Library = ReturnType<Koffi["load"]>;
type Native = (...parameters: unknown[]) => unknown;

const NAMES: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: ["libopenblas.so.0", "libblis.so.4", "libmkl_rt.so.2"],
  darwin: ["/System/Library/Frameworks/Accelerate.framework/Accelerate"],
  win32: ["libopenblas.dll", "openblas.dll", "mkl_rt.2.dll"],
};
/** OpenBLAS falls back to these on a processor that it does not know, and they are no faster than our kernels. */
const OLD_CORES = /Prescott|Core2|Penryn|Dunnington|Nehalem|Atom|Opteron|Barcelona|Bobcat|Nano|Katmai|generic/i;
const [ROW_MAJOR, PLAIN, TRANSPOSED] = [101, 111, 112];
/** These multiply in place. Other builds first copy both matrices, which does not pay for a thin product. */
const DIRECT_CORES = /SkylakeX|Cooperlake|SapphireRapids/i;
/** A product is large if it has this many multiply-adds, and is not thinner than the library likes. */
const LARGE_WORK = 8192;
const REMEDY =
  "Install OpenBLAS (apt install libopenblas0-pthread, or conda install -c conda-forge libopenblas), " +
  'or set POLICYGRAD_BLAS to the path of a library. Or use backend "auto".';

let loaded: Blas | undefined;

export function loadBlas(): Blas {
  loaded ??= findBlas();
  return loaded;
}

function findBlas(): Blas {
  let koffi: Koffi;
  try {
    koffi = createRequire(import.meta.url)("koffi");
  } catch {
    throw new UsageError(
      'The "blas" backend needs the optional package koffi. Run npm install koffi, or use backend "auto".',
    );
  }
  const { POLICYGRAD_BLAS: named, CONDA_PREFIX: conda } = process.env;
  const names = NAMES[process.platform] ?? [];
  const paths = named ? [named] : [...names, ...(conda ? names.map((name) => join(conda, "lib", name)) : [])];
  const problems = [];
  for (const path of paths) {
    try {
      return bind(koffi, path);
    } catch (error) {
      problems.push(named ? `${path}: ${messageOf(error)}` : path);
    }
  }
  throw new UsageError(`The "blas" backend found no library to use. It tried ${problems.join(", ")}. ${REMEDY}`);
}

function bind(koffi: Koffi, path: string): Blas {
  const library = koffi.load(path);
  const sgemm: Native = library.func(
    "void cblas_sgemm(int, int, int, int, int, int, float, uintptr_t, int, uintptr_t, int, float, uintptr_t, int)",
  );
  const config = extension(library, "const char *openblas_get_config()")?.() as string | undefined;
  if (config?.includes("USE64BITINT")) throw new Error("it takes 64-bit integers, and we pass 32-bit ones");
  // The threads are ours.
  extension(library, "void openblas_set_num_threads(int)")?.(1);
  extension(library, "void MKL_Set_Num_Threads(int)")?.(1);
  extension(library, "void bli_thread_set_num_threads(int64_t)")?.(1);
  const thinnest = DIRECT_CORES.test(config ?? "") ? 1 : 16;
  return {
    optimized: !OLD_CORES.test(config ?? ""),
    // A single-threaded build of OpenBLAS has no locks.
    threadSafe: extension(library, "int openblas_get_parallel()")?.() !== 0,
    // Shared memory never moves, even when it grows.
    attach: (arena) =>
      replaceProducts(arena, sgemm, thinnest, Number(koffi.address(new Uint8Array(arena.memory.buffer)))),
  };
}

/** A function that only some libraries have. */
function extension(library: Library, signature: string): Native | undefined {
  try {
    return library.func(signature);
  } catch {
    return undefined;
  }
}

function replaceProducts(arena: LearningArena, sgemm: Native, thinnest: number, base: number): void {
  const { multiply } = arena.kernels;
  arena.usesBlas = true;
  arena.kernels.multiply = (
    product,
    stride,
    start,
    startStride,
    left,
    leftStride,
    leftStep,
    right,
    rightStride,
    rows,
    depth,
    columns,
  ) => {
    const large = rows > 1 && depth >= thinnest && columns >= thinnest && rows * depth * columns >= LARGE_WORK;
    // With no depth, the kernel only copies the start into the product.
    if (!large || (start !== product && start !== ZEROS)) {
      multiply(
        product,
        stride,
        start,
        startStride,
        left,
        leftStride,
        leftStep,
        right,
        rightStride,
        rows,
        large ? 0 : depth,
        columns,
      );
    }
    if (!large) return;
    const plain = leftStep === 1;
    const leading = plain ? leftStride : leftStep;
    sgemm(
      ROW_MAJOR,
      plain ? PLAIN : TRANSPOSED,
      PLAIN,
      rows,
      columns,
      depth,
      1,
      base + left,
      leading,
      base + right,
      rightStride,
      start === ZEROS ? 0 : 1,
      base + product,
      stride,
    );
  };
}
