import { fromRow, type Matrix, NO_DEPTH } from "../../kernels/matrix.js";
import type { Activations, Batch } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";
import { matrixOf } from "../parameters.js";
import {
  Dense,
  type DenseOptions,
  denseBackward,
  denseCost,
  finishOnnx,
  initializeDense,
  productToOnnx,
} from "./dense.js";

/**
 * A dense layer whose inputs are real numbers followed by one-hot vectors. The one-hot vectors are never built: the
 * layer adds the rows of the weight that their 1s would select.
 *
 *   output = activation(input · weight[rows of the numbers] + bias + Σ weight[index])
 */
export class Embedding extends Dense {
  /** Each row of `indices` lists the positions of the 1s among `categories` one-hot inputs, as 32-bit integers. */
  constructor(
    network: Network,
    input: Activations,
    options: DenseOptions,
    readonly indices: Matrix,
    categories: number,
  ) {
    super(network, input, options, input.columns + categories);
  }

  override forward({ size }: Batch): void {
    const { input, output } = this;
    const { arena, weights } = this.network;
    const rows = size * input.rowsPerSample;
    this.multiply(rows, input, output);
    arena.kernels.embeddingBag(output, fromRow(matrixOf(this.weight, weights), input.columns), this.indices, rows);
    arena.kernels.gemm(output, NO_DEPTH, output, rows, output, output.activation);
  }
}

export const embeddingOperations: LayerOperations<Embedding> = {
  cost: (layer) => denseCost(layer, layer.input.columns + layer.indices.columns),
  initialize: (layer, stream) =>
    initializeDense(layer, stream, (layer.input.fanIn ?? layer.input.columns) + layer.indices.columns),

  /** ∇weight[index] += delta, besides what a dense layer does. */
  backward(layer, context) {
    const { input, output, weight, indices } = layer;
    const dense = denseBackward(layer, context);
    const delta = context.gradients.get(output) as Activations;
    return (batch, gradient) => {
      dense(batch, gradient);
      const rows = batch.size * output.rowsPerSample;
      context.arena.kernels.embeddingBagBackward(
        delta,
        fromRow(matrixOf(weight, gradient), input.columns),
        indices,
        rows,
      );
    };
  },

  toOnnx(layer, context) {
    const { graph, names, tensor } = context;
    const { columns } = layer.output;
    const table = tensor(layer.weight.name).values.subarray(layer.input.columns * columns);
    const rows = graph.apply("Gather", [
      graph.floats(table, [table.length / columns, columns]),
      names.get(layer.indices) as string,
    ]);
    // With several rows for each sample, the summed axis stays, so that the sum is broadcast over those rows.
    const sum = graph.apply("ReduceSum", [rows, graph.int64s([1])], {
      keepdims: Number(layer.input.rowsPerSample > 1),
    });
    finishOnnx(
      layer,
      context,
      layer.input.columns > 0 ? graph.apply("Add", [productToOnnx(layer, context), sum]) : sum,
    );
  },
};
