// The kernels as layers call them, on matrices. Only this file knows the order of the WebAssembly functions' numeric
// arguments. `assembly/` has each kernel's formula.
import type { Matrix } from "./matrix.js";

type Exports = Record<string, (...numbers: number[]) => number>;

/** The first `size` entries of `rows` pick rows of a table. */
export interface RowSelection {
  readonly rows: Int32Array;
  readonly size: number;
}

/** A normalised number is clamp((number − mean) · scale, ±limit). */
export interface Normalization {
  readonly mean: Float64Array;
  readonly scale: Float64Array;
  readonly limit: number;
}

/** The arrays of a softmax over each discrete part of an action. */
export interface Softmax {
  /** A row for each sample, in which the logits lie `logitStep` apart. */
  readonly logits: Matrix;
  readonly logitStep: number;
  /** How many choices each part has. */
  readonly nvec: Int32Array;
  /** π and log π, by sample and category. */
  readonly probabilities: Float32Array;
  readonly logProbabilities: Float32Array;
  /** Scratch memory, with room for each sample and part. */
  readonly sums: Float32Array;
}

/** The matrices of one time step of a GRU. The last three have three blocks of columns: reset, update and candidate. */
export interface GruStep {
  readonly before: Matrix;
  readonly after: Matrix;
  readonly fromInput: Matrix;
  readonly fromState: Matrix;
  readonly gates: Matrix;
}

/** What acting needs. */
export interface ForwardKernels {
  /** product = start + left · right. `start` may be a bias, the product itself, or absent for zeros. */
  gemm(product: Matrix, left: Matrix, right: Matrix, rows: number, start?: Matrix): void;
  /** Adds to each row of `output` the rows of `table` that the same row of `indices` lists. */
  embeddingBag(output: Matrix, table: Matrix, indices: Matrix, rows: number): void;
  /** Normalises `output.columns` numbers of each selected observation, from number `first` on. */
  normalize(output: Matrix, observations: Matrix, first: number, selection: RowSelection, by: Normalization): void;
  softmax(softmax: Softmax, masks: Uint8Array | undefined, selection: RowSelection, inverseTemperature: number): void;
  gruCell(step: GruStep, rows: number): void;
  // These three work in place on `count` numbers.
  tanh(address: number, count: number): void;
  relu(address: number, count: number): void;
  exponential(address: number, count: number): void;
}

export function forwardKernels({ exports }: WebAssembly.Instance): ForwardKernels {
  const { gemm, embeddingBag, normalizeRows, softmax, gruCell } = exports as Exports;
  return {
    ...(exports as unknown as ForwardKernels),
    gemm: (product, left, right, rows, start) =>
      gemm(
        product.address,
        product.stride,
        start?.address ?? 0,
        start?.stride ?? 0,
        left.address,
        left.stride,
        1,
        right.address,
        right.stride,
        rows,
        left.columns,
        product.columns,
      ),
    embeddingBag: (output, table, indices, rows) =>
      embeddingBag(output.address, table.address, table.stride, indices.address, indices.columns, rows, 0),
    normalize: (output, observations, first, { rows, size }, { mean, scale, limit }) =>
      normalizeRows(
        output.address,
        output.stride,
        observations.address + 8 * first,
        observations.stride,
        rows.byteOffset,
        size,
        output.columns,
        mean.byteOffset + 8 * first,
        scale.byteOffset + 8 * first,
        limit,
      ),
    softmax: ({ logits, logitStep, nvec, probabilities, logProbabilities, sums }, masks, { rows, size }, factor) =>
      softmax(
        probabilities.byteOffset,
        logProbabilities.byteOffset,
        sums.byteOffset,
        logits.address,
        logits.stride,
        logitStep,
        masks?.byteOffset ?? 0,
        rows.byteOffset,
        size,
        nvec.byteOffset,
        nvec.length,
        logits.columns,
        factor,
      ),
    gruCell: ({ before, after, fromInput, fromState, gates }, rows) =>
      gruCell(
        after.address,
        before.address,
        before.stride,
        gates.address,
        fromInput.address,
        fromState.address,
        gates.stride,
        rows,
        before.columns,
      ),
  };
}

/** Adam's moving averages of the gradient and of its square. */
export interface AdamMoments {
  readonly means: Float32Array;
  readonly squares: Float32Array;
}

type AdamStep = Record<
  "meanDecay" | "meanShare" | "squareDecay" | "rootShare" | "leastRatio" | "rate" | "epsilon",
  number
>;

/** For each selected sample, the objective is weights[sample] · log π(action) + entropyWeight · entropy. */
export interface WeightedActions extends RowSelection {
  /** Float64, with a column for each part of the action. */
  readonly actions: Matrix;
  readonly weights: Float32Array;
  readonly entropyWeight: number;
}

/** What learning needs. */
export interface Kernels extends ForwardKernels {
  /** product += leftᵀ · right, where `left` and `right` have `rows` rows. */
  gemmTransposed(product: Matrix, left: Matrix, right: Matrix, rows: number): void;
  /** Adds each row of `gradient` to the rows of `table` that the same row of `indices` lists. */
  embeddingBagBackward(gradient: Matrix, table: Matrix, indices: Matrix, rows: number): void;
  /** Writes the objective's gradient, which is laid out like the logits, and returns the sum of the entropies. */
  softmaxBackward(softmax: Softmax, gradient: Matrix, objective: WeightedActions): number;
  /** `gradients.after` is replaced by the part of the gradient of `before` that passes through no weights. */
  gruCellBackward(step: GruStep, gradients: Pick<GruStep, "after" | "fromInput" | "fromState">, rows: number): void;
  transpose(to: Matrix, from: Matrix): void;
  adam(parameters: Float32Array, gradient: Float32Array, moments: AdamMoments, step: AdamStep): void;
  // These work on `count` numbers.
  tanhBackward(gradients: number, outputs: number, count: number): void;
  reluBackward(gradients: number, outputs: number, count: number): void;
  logarithm(address: number, count: number): void;
  clear(address: number, count: number): void;
  sumOfSquares(address: number, count: number): number;
  /** y += a · x */
  axpy(y: number, x: number, count: number, a: number): void;
}

export function allKernels(instance: WebAssembly.Instance): Kernels {
  const { gemm, embeddingBag, softmaxGradient, gruCellBackward, transpose, adam } = instance.exports as Exports;
  return {
    ...(forwardKernels(instance) as Kernels),
    gemmTransposed: ({ address, stride, columns }, left, right, rows) =>
      gemm(
        address,
        stride,
        address,
        stride,
        left.address,
        1,
        left.stride,
        right.address,
        right.stride,
        left.columns,
        rows,
        columns,
      ),
    embeddingBagBackward: (gradient, table, indices, rows) =>
      embeddingBag(gradient.address, table.address, table.stride, indices.address, indices.columns, rows, 1),
    softmaxBackward: (softmax, gradient, { actions, rows, size, weights, entropyWeight }) =>
      softmaxGradient(
        gradient.address,
        gradient.stride,
        softmax.logitStep,
        softmax.probabilities.byteOffset,
        softmax.logProbabilities.byteOffset,
        actions.address,
        actions.stride,
        rows.byteOffset,
        weights.byteOffset,
        size,
        softmax.nvec.byteOffset,
        softmax.nvec.length,
        entropyWeight,
      ),
    gruCellBackward: ({ before, fromState, gates }, gradients, rows) =>
      gruCellBackward(
        gradients.after.address,
        before.address,
        before.stride,
        gates.address,
        fromState.address,
        gradients.fromInput.address,
        gradients.fromState.address,
        gates.stride,
        rows,
        before.columns,
      ),
    transpose: (to, from) => transpose(to.address, to.stride, from.address, from.stride, to.columns, from.columns),
    adam: (parameters, gradient, { means, squares }, step) =>
      adam(
        parameters.byteOffset,
        gradient.byteOffset,
        means.byteOffset,
        squares.byteOffset,
        parameters.length,
        step.meanDecay,
        step.meanShare,
        step.squareDecay,
        step.rootShare,
        step.leastRatio,
        step.rate,
        step.epsilon,
      ),
  };
}
