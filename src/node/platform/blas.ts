// The `blas` backend: cblas_sgemm, called through koffi on addresses inside the kernels' memory.
import { join } from "node:path";
import { messageOf, UsageError } from "../../base/errors.js";
import type { Accelerator } from "../../kernels/backends.js";
import { ACTIVATION_CODES, type Kernels } from "../../kernels/kernels.js";
import { type Matrix, NO_DEPTH } from "../../kernels/matrix.js";
import { addressOf, type Koffi, loadKoffi } from "./koffi.js";

type Library = ReturnType<Koffi["load"]>;
type Native = (...parameters: unknown[]) => unknown;

const NAMES: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: ["libopenblas.so.0", "libblis.so.4", "libmkl_rt.so.2"],
  darwin: ["/System/Library/Frameworks/Accelerate.framework/Accelerate"],
  win32: ["libopenblas.dll", "openblas.dll", "mkl_rt.2.dll"],
};
/** OpenBLAS falls back to these on a processor that it does not know, and they are no faster than our kernels. */
const OLD_CORES = /Prescott|Core2|Penryn|Dunnington|Nehalem|Atom|Opteron|Barcelona|Bobcat|Nano|Katmai|generic/i;
const [ROW_MAJOR, NO_TRANSPOSE, TRANSPOSE] = [101, 111, 112];
/** These multiply in place. Other builds first copy both matrices, which does not pay for a thin product. */
const DIRECT_CORES = /SkylakeX|Cooperlake|SapphireRapids/i;
/** A product is large if it has this many multiply-adds, and neither its depth nor its width is too small for the library. */
const LARGE_WORK = 8192;
const REMEDY =
  "Install OpenBLAS (apt install libopenblas0-pthread, or conda install -c conda-forge libopenblas), " +
  'or set POLICYGRAD_BLAS to the path of a library. Or use backend "auto".';

let loaded: Accelerator | undefined;

export function loadBlas(): Accelerator {
  loaded ??= findBlas();
  return loaded;
}

function findBlas(): Accelerator {
  const koffi = loadKoffi("blas");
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

function bind(koffi: Koffi, path: string): Accelerator {
  const library = koffi.load(path);
  const sgemm: Native = library.func(
    "void cblas_sgemm(int, int, int, int, int, int, float, uintptr_t, int, uintptr_t, int, float, uintptr_t, int)",
  );
  const config = extension(library, "const char *openblas_get_config()")?.() as string | undefined;
  if (config?.includes("USE64BITINT")) throw new Error("it takes 64-bit integers, and we pass 32-bit ones");
  // We run our own threads, so the library must not start any.
  extension(library, "void openblas_set_num_threads(int)")?.(1);
  extension(library, "void MKL_Set_Num_Threads(int)")?.(1);
  extension(library, "void bli_thread_set_num_threads(int64_t)")?.(1);
  const minDimension = DIRECT_CORES.test(config ?? "") ? 1 : 16;
  return {
    slow: OLD_CORES.test(config ?? ""),
    // A single-threaded build of OpenBLAS has no locks.
    threadSafe: extension(library, "int openblas_get_parallel()")?.() !== 0,
    accelerate: (kernels, memory) => withBlas(kernels, sgemm, minDimension, Number(addressOf(koffi, memory))),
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

/** `base` is the address of the kernels' memory in the process. */
function withBlas(kernels: Kernels, sgemm: Native, minDimension: number, base: number): Kernels {
  const isLarge = (rows: number, depth: number, columns: number): boolean =>
    rows > 1 && depth >= minDimension && columns >= minDimension && rows * depth * columns >= LARGE_WORK;
  /** product = product + left · right, where `form` says whether `left` is transposed. */
  const multiply = (product: Matrix, form: number, left: Matrix, right: Matrix, rows: number): void => {
    const [m, k] = form === NO_TRANSPOSE ? [rows, left.columns] : [left.columns, rows];
    const [a, b, c] = [base + left.address, base + right.address, base + product.address];
    sgemm(
      ROW_MAJOR,
      form,
      NO_TRANSPOSE,
      m,
      product.columns,
      k,
      1,
      a,
      left.stride,
      b,
      right.stride,
      1,
      c,
      product.stride,
    );
  };
  const addProduct = (product: Matrix, left: Matrix, right: Matrix, rows: number, start: Matrix): void => {
    if (start !== product) kernels.gemm(product, NO_DEPTH, right, rows, start, ACTIVATION_CODES.none);
    multiply(product, NO_TRANSPOSE, left, right, rows);
  };
  return {
    ...kernels,
    gemm(product, left, right, rows, start, activation) {
      if (!isLarge(rows, left.columns, product.columns))
        return kernels.gemm(product, left, right, rows, start, activation);
      addProduct(product, left, right, rows, start);
      if (activation) kernels.gemm(product, NO_DEPTH, right, rows, product, activation);
    },
    gemmBackward(target, left, right, rows) {
      const { gradient, start } = target;
      if (!isLarge(rows, left.columns, gradient.columns)) return kernels.gemmBackward(target, left, right, rows);
      addProduct(gradient, left, right, rows, start);
      kernels.gemmBackward({ ...target, start: gradient }, NO_DEPTH, right, rows);
    },
    gemmTransposed(product, left, right, rows) {
      if (isLarge(left.columns, rows, product.columns)) multiply(product, TRANSPOSE, left, right, rows);
      else kernels.gemmTransposed(product, left, right, rows);
    },
  };
}
