import { constantMatrix } from "../../kernels/arena.js";
import { ACTIVATION_CODES, type Terms } from "../../kernels/kernels.js";
import { fromColumn, fromRow, type Matrix } from "../../kernels/matrix.js";
import type { Activations, Batch, CellActivations, Layer } from "../layer.js";
import type { Network } from "../network.js";
import type { BackwardContext, LayerOperations } from "../operations.js";
import { matrixOf, type Parameter } from "../parameters.js";
import { backwardSpans, forwardSpans, groupSpans, type Span, tapOrder, type Window } from "../windows.js";
import { contextBackward } from "./context.js";
import { initializeDense } from "./dense.js";

export interface ConvolutionOptions {
  readonly name: string;
  /** A multiple of four. */
  readonly channels: number;
  readonly bias: boolean;
  /** The window down the rows, and across the columns. */
  readonly down: Window;
  readonly across: Window;
  readonly gain: number;
  /**
   * relu(x + convolution(x)) is a plain convolution whose centre tap has the identity added. So a residual layer only
   * starts with those weights, and learns as one with a skip connection would (Zagoruyko and Komodakis, 2017).
   */
  readonly residual?: boolean;
  /** A row for each sample, which is added to all its cells in place of a bias. */
  readonly context?: Activations;
}

/**
 * output = relu(input ∗ weight + bias), with zeros beyond the edges. Each cell of the output is one product for the whole
 * batch: the cells under one row of the window lie side by side, and each row is a term. Taps beyond an edge are skipped.
 */
export class Convolution implements Layer {
  readonly output: CellActivations;
  /** Its rows go by the window's row, then its column, then the input's channel. */
  readonly weight: Parameter;
  readonly bias: Parameter | undefined;
  /** For each row and each column of the output, the part of the input that it reads. */
  readonly rows: Span[];
  readonly columns: Span[];
  private readonly zeros: Matrix;
  private readonly products: { product: Matrix; left: Matrix; weightRow: number; terms: Terms }[];

  constructor(
    readonly network: Network,
    readonly input: CellActivations,
    readonly options: ConvolutionOptions,
  ) {
    const { name, channels, down, across, context } = options;
    const { cells } = input;
    [this.rows, this.columns] = [forwardSpans(down, cells.height), forwardSpans(across, cells.width)];
    const [height, width] = [this.rows.length, this.columns.length];
    this.output = network.cellActivations({ width, height, channels, pitch: width * channels }, ACTIVATION_CODES.relu);
    const rowDepth = across.size * cells.channels;
    this.weight = network.parameter(`${name}.weight`, [down.size * rowDepth, channels], channels);
    if (options.bias && !context) this.bias = network.parameter(`${name}.bias`, [channels]);
    this.zeros = constantMatrix(network.arena, channels, 0);
    this.products = this.rows.flatMap((row, y) =>
      this.columns.map((column, x) => ({
        product: cellsAt(this.output, y, x),
        left: cellsAt(input, row.first, column.first, column.count),
        weightRow: row.tap * rowDepth + column.tap * cells.channels,
        terms: { count: row.count, leftStep: cells.pitch, rightStep: rowDepth * channels },
      })),
    );
  }

  forward({ size }: Batch): void {
    const { kernels, weights } = this.network;
    const weight = matrixOf(this.weight, weights);
    const start = this.options.context ?? (this.bias ? matrixOf(this.bias, weights) : this.zeros);
    for (const { product, left, weightRow, terms } of this.products)
      kernels.brgemm(product, left, fromRow(weight, weightRow), size, start, terms);
  }
}

/** `count` cells of one row, with a row for each sample. `matrix` is laid out like `activations`. */
function cellsAt(activations: CellActivations, y: number, x: number, count = 1, matrix: Matrix = activations): Matrix {
  const { pitch, channels } = activations.cells;
  return fromColumn(matrix, y * pitch + x * channels, count * channels);
}

export const convolutionOperations: LayerOperations<Convolution> = {
  cost: ({ weight, output }) => weight.shape[0] * output.columns,

  initialize(layer, stream) {
    const { network, weight, options } = layer;
    initializeDense(layer, stream, weight.shape[0]);
    const centre = weight.offset + ((weight.shape[0] - options.channels) / 2) * weight.stride;
    for (let channel = 0; options.residual && channel < options.channels; channel++)
      network.weights[centre + channel * weight.stride + channel] += 1;
  },

  backward(layer, context) {
    const delta = context.allocateGradient(layer.output) as CellActivations;
    const ofContext = layer.options.context && contextBackward(layer.options.context, delta, context);
    const [ofWeights, ofInput] = [weightsBackward(layer, delta, context), inputBackward(layer, delta, context)];
    return (batch, gradient) => {
      ofWeights(batch, gradient);
      ofContext?.(batch);
      ofInput?.(batch);
    };
  },

  /** ONNX has the channels first. */
  toOnnx({ input, output, weight, bias, options }, { graph, names, tensor }) {
    const { down, across, channels, context } = options;
    const taps = graph.floats(tensor(weight.name).values, [down.size, across.size, input.cells.channels, channels]);
    const padsAfter = (["height", "width"] as const).map((side, axis) => {
      const { size, stride, padding } = [down, across][axis];
      return (output.cells[side] - 1) * stride + size - padding - input.cells[side];
    });
    const convolved = graph.apply(
      "Conv",
      [graph.transpose(names.get(input) as string, [0, 3, 1, 2]), graph.transpose(taps, [3, 2, 0, 1])],
      {
        kernel_shape: [down.size, across.size],
        strides: [down.stride, across.stride],
        pads: [down.padding, across.padding, ...padsAfter],
      },
    );
    const value = graph.transpose(convolved, [0, 2, 3, 1]);
    const added = context
      ? graph.reshape(names.get(context) as string, [1, 1, channels])
      : bias && graph.floats(tensor(bias.name).values);
    names.set(output, graph.apply("Relu", [added ? graph.apply("Add", [value, added]) : value]));
  },
};

/**
 * ∇weight[tap] += Σ input[cell under the tap]ᵀ · delta[cell]      ∇bias += Σ delta[cell]
 *
 * The cells of a row that use the same taps are the terms of one product.
 */
function weightsBackward(
  { input, weight, bias, rows, columns, options: { across, channels } }: Convolution,
  delta: CellActivations,
  { arena }: BackwardContext,
): (batch: Batch, gradient: Float32Array) => void {
  const depth = input.cells.channels;
  const products = rows.flatMap((row, y) =>
    groupSpans(columns).flatMap(({ index: x, length, first, tap, count }) =>
      Array.from({ length: row.count }, (_, down) => ({
        weightRow: ((row.tap + down) * across.size + tap) * depth,
        left: cellsAt(input, row.first + down, first, count),
        right: cellsAt(delta, y, x),
        terms: { count: length, leftStep: across.stride * depth, rightStep: channels },
      })),
    ),
  );
  const ones = constantMatrix(arena, 1, 1);
  const eachCell = { count: rows.length * columns.length, leftStep: 0, rightStep: channels };
  return ({ size }, gradient) => {
    const weightGradient = matrixOf(weight, gradient);
    for (const { weightRow, left, right, terms } of products)
      arena.kernels.brgemmTransposed(fromRow(weightGradient, weightRow), left, right, size, terms);
    if (bias) arena.kernels.brgemmTransposed(matrixOf(bias, gradient), ones, cellsAt(delta, 0, 0), size, eachCell);
  };
}

/** ∇input[cell] = Σ delta[each cell that read it] · weight[the tap that it used]ᵀ, which is again a convolution. */
function inputBackward(
  { input, weight, options: { down, across, channels } }: Convolution,
  delta: CellActivations,
  context: BackwardContext,
): ((batch: Batch) => void) | undefined {
  const inputGradient = context.gradientAt(input);
  if (!inputGradient) return undefined;
  const { kernels } = context.arena;
  const depth = input.cells.channels;
  const taps = tapOrder(down).flatMap((y) => tapOrder(across).map((x) => y * across.size + x));
  const transposed = context.copyOf(weight, taps.length * channels, depth, depth, (to, from) => {
    for (const [index, tap] of taps.entries())
      kernels.transpose(fromRow(to, index * channels), fromRow(from, tap * depth));
  });
  const products = backwardSpans(down, input.cells.height).flatMap((row, y) =>
    backwardSpans(across, input.cells.width).map((column, x) => ({
      y,
      x,
      left: cellsAt(delta, row.first, column.first, column.count),
      right: fromRow(transposed, (row.tap * across.size + column.tap) * channels),
      terms: { count: row.count, leftStep: delta.cells.pitch, rightStep: across.size * channels * depth },
    })),
  );
  return (batch) => {
    const { gradient, start, activation } = inputGradient(batch);
    for (const { y, x, left, right, terms } of products) {
      const target = {
        gradient: cellsAt(input, y, x, 1, gradient),
        start: cellsAt(input, y, x, 1, start),
        outputs: cellsAt(input, y, x),
        activation,
      };
      kernels.brgemmBackward(target, left, right, batch.size, terms);
    }
  };
}
