import type { Kernel } from "../codegen/kernel.js";
import type { ForwardKernels, Kernels } from "../kernels.js";
import { exponential, logarithm } from "./functions.js";
import { gemm, gemmBackward, gemmTransposed } from "./gemm.js";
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

/**
 * The kernels that also become machine code, which has no bounds checks. Their addresses depend on shapes alone. Those
 * that follow indices from observations or actions stay in WebAssembly, where no value can reach outside the arena.
 */
export const NATIVE = {
  gemm,
  gemmBackward,
  gemmTransposed,
  gruCell,
  gruCellBackward,
  clear,
  axpy,
  adam,
};

export const ALL: Sources<keyof Kernels> = {
  ...ACTING,
  ...NATIVE,
  embeddingBagBackward,
  softmaxBackward,
  transpose,
  logarithm,
  sumOfSquares,
};
