// The kernels as layers call them. `source/` has each one's code, and `codegen/` turns that into WebAssembly and x86-64.
// Counts and numbers of columns are rounded up to a vector of four.
import type { Matrix } from "./matrix.js";

/** How an activation is passed to a kernel. Each is one bit. */
export const ACTIVATION_CODES = { none: 0, relu: 1, tanh: 2 } as const;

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
  readonly capacity: number;
  /** π and log π, with a row for each category and a column for each of `capacity` samples. */
  readonly probabilities: Float32Array;
  readonly logProbabilities: Float32Array;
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
  /** product = activation(start + left · right). `start` may be a bias, a row of zeros, or the product itself. */
  gemm(product: Matrix, left: Matrix, right: Matrix, rows: number, start: Matrix, activation: number): void;
  /** Adds to each row of `output` the rows of `table` that the same row of `indices` lists. */
  embeddingBag(output: Matrix, table: Matrix, indices: Matrix, rows: number): void;
  /** Normalises `output.columns` numbers of each selected observation, from number `first` on. */
  normalize(output: Matrix, observations: Matrix, first: number, selection: RowSelection, by: Normalization): void;
  /** `masks` is the address of a table with a byte for each category, or 0 if all are legal. */
  softmax(softmax: Softmax, masks: number, selection: RowSelection, inverseTemperature: number): void;
  gruCell(step: GruStep, rows: number): void;
  // It works in place on `count` numbers.
  exponential(address: number, count: number): void;
}

/** The terms of a batch-reduce product. The matrices of each term lie this many elements after those of the one before. */
export type Terms = Readonly<Record<"count" | "leftStep" | "rightStep", number>>;

/** A row of maxima followed by a row of means, at `address`. They are over `count` items, and a mean is `share` · their sum. */
export type Pooled = Readonly<Record<"address" | "count" | "share", number>>;

/** Where a backward kernel puts its result: gradient = (start + result) ⊙ activation′, where `outputs` is what the activation gave. */
export interface GradientTarget extends Readonly<Record<"gradient" | "start" | "outputs", Matrix>> {
  readonly activation: number;
}

/** What acting needs besides, if the observation has a grid, an image or a list. */
export interface EncoderKernels {
  /** A batch-reduce matrix product: product = relu(start + Σ left · right). */
  brgemm(product: Matrix, left: Matrix, right: Matrix, rows: number, start: Matrix, terms: Terms): void;
  /** The items must not be negative. If there are none, the maxima are 0. */
  pool(pooled: Pooled, items: Matrix): void;
  /** output = scale · input */
  scaleRows(output: Matrix, input: Matrix, rows: number, scale: number): void;
  /** output = clamp((byte − mean) · scale, ±limit). `means` and `scales` are the addresses of a row each. */
  normalizeBytes(output: Matrix, bytes: Matrix, rows: number, means: number, scales: number, limit: number): void;
  transpose(to: Matrix, from: Matrix): void;
}

/** Adam's moving averages of the gradient and of its square. */
export interface AdamMoments {
  readonly means: Float32Array;
  readonly squares: Float32Array;
}

type AdamStep = Record<
  "meanDecay" | "gradientWeight" | "squareDecay" | "sqrtSquareWeight" | "minSquareFactor" | "rate" | "epsilon",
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
export interface Kernels extends ForwardKernels, EncoderKernels {
  /** The result is left · right. */
  gemmBackward(target: GradientTarget, left: Matrix, right: Matrix, rows: number): void;
  brgemmBackward(target: GradientTarget, left: Matrix, right: Matrix, rows: number, terms: Terms): void;
  /** product += leftᵀ · right, where `left` and `right` have `rows` rows. */
  gemmTransposed(product: Matrix, left: Matrix, right: Matrix, rows: number): void;
  brgemmTransposed(product: Matrix, left: Matrix, right: Matrix, rows: number, terms: Terms): void;
  /** The items are `target.outputs`. A maximum's gradient goes to the first item that has it. */
  poolBackward(target: GradientTarget, pooled: Pooled, pooledGradient: number): void;
  /** The result is scale · gradient. */
  scaleRowsBackward(target: GradientTarget, gradient: Matrix, rows: number, scale: number): void;
  /** Adds each row of `gradient` to the rows of `table` that the same row of `indices` lists. */
  embeddingBagBackward(gradient: Matrix, table: Matrix, indices: Matrix, rows: number): void;
  /** Writes the objective's gradient, which is laid out like the logits, and returns the sum of the entropies. */
  softmaxBackward(softmax: Softmax, gradient: Matrix, objective: WeightedActions): number;
  /** `gradients.after` is replaced by the part of the gradient of `before` that passes through no weights. */
  gruCellBackward(step: GruStep, gradients: Pick<GruStep, "after" | "fromInput" | "fromState">, rows: number): void;
  adam(parameters: Float32Array, gradient: Float32Array, moments: AdamMoments, step: AdamStep): void;
  // These work on `count` numbers.
  logarithm(address: number, count: number): void;
  clear(address: number, count: number): void;
  sumOfSquares(address: number, count: number): number;
  /** y += a · x */
  axpy(y: number, x: number, count: number, a: number): void;
}
