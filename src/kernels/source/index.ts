import type { Kernel } from "../codegen/kernel.js";
import type { EncoderKernels, ForwardKernels, Kernels } from "../kernels.js";
import { normalizeBytes, pool, poolBackward, scaleRows, scaleRowsBackward } from "./elementwise.js";
import { exponential, logarithm } from "./functions.js";
import { brgemm, brgemmBackward, brgemmTransposed, gemm, gemmBackward, gemmTransposed } from "./gemm.js";
import { gruCell, gruCellBackward } from "./gru.js";
import { adam, axpy, clear, sumOfSquares } from "./optimizer.js";
import { embeddingBag, embeddingBagBackward, normalize, transpose } from "./rows.js";
import { softmax, softmaxBackward } from "./softmax.js";

type Sources<Names extends keyof Kernels> = { [Name in Names]: Kernel<Name> };

export const ACTING: Sources<keyof ForwardKernels> = {
  gemm,
  embeddingBag,
  normalize,
  softmax,
  gruCell,
  exponential,
};

export const ENCODING: Sources<keyof EncoderKernels> = { brgemm, pool, scaleRows, normalizeBytes, transpose };

/**
 * The kernels that also become machine code, which has no bounds checks. Their addresses depend on shapes alone. Those
 * that follow indices from observations or actions stay in WebAssembly, where no value can reach outside the arena.
 */
export const NATIVE = {
  gemm,
  gemmBackward,
  gemmTransposed,
  brgemm,
  brgemmBackward,
  brgemmTransposed,
  pool,
  poolBackward,
  scaleRows,
  scaleRowsBackward,
  normalizeBytes,
  gruCell,
  gruCellBackward,
  clear,
  axpy,
  adam,
};

export const ALL: Sources<keyof Kernels> = {
  ...ACTING,
  ...ENCODING,
  ...NATIVE,
  embeddingBagBackward,
  softmaxBackward,
  logarithm,
  sumOfSquares,
};
