import { constantMatrix } from "../../kernels/arena.js";
import { ACTIVATION_CODES } from "../../kernels/kernels.js";
import { fromColumn, type Matrix, roundUp } from "../../kernels/matrix.js";
import { type Activations, type Batch, itemCount, itemsOf, type Layer, rowsOf } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations } from "../operations.js";

export const HEAD_SIZE = 16;
/** 1 / √HEAD_SIZE */
const SCALE = 0.25;
const [QUERIES, KEYS, VALUES] = [0, 1, 2];

/**
 * Self-attention among the items of each sample (Vaswani and others, 2017). An item's input is the queries of all the
 * heads, then their keys, then their values. For each head:
 *
 *   weights = softmax(queries · keysᵀ / √HEAD_SIZE)      output = weights · values
 */
export class Attention implements Layer {
  readonly output: Activations;
  readonly heads: number;
  /** One head's weights for one sample. The backward pass works them out again, since keeping all would take max² each. */
  readonly weights: Float32Array;
  readonly zeros: Matrix;
  private readonly transposed: Float32Array;

  constructor(
    private readonly network: Network,
    readonly input: Activations,
  ) {
    const most = roundUp(input.rowsPerSample);
    this.heads = input.columns / (3 * HEAD_SIZE);
    this.output = { ...network.activations(input.columns / 3, input.rowsPerSample), offsets: input.offsets };
    this.weights = network.arena.allocate(Float32Array, most * most);
    this.transposed = network.arena.allocate(Float32Array, HEAD_SIZE * most);
    this.zeros = constantMatrix(network.arena, Math.max(most, HEAD_SIZE), 0);
  }

  forward({ size }: Batch): void {
    const { input, output, zeros } = this;
    for (let sample = 0; sample < size; sample++) {
      for (let head = 0; head < this.heads; head++) {
        const [weights, values] = [this.weigh(sample, head), this.block(input, sample, head, VALUES)];
        this.network.kernels.gemm(
          this.block(output, sample, head),
          weights,
          values,
          weights.columns,
          zeros,
          ACTIVATION_CODES.none,
        );
      }
    }
  }

  /** One head's columns of a sample's items. */
  block(matrix: Activations, sample: number, head: number, kind = QUERIES): Matrix {
    return fromColumn(itemsOf(matrix, sample), (kind * this.heads + head) * HEAD_SIZE, HEAD_SIZE);
  }

  /** Computes one head's weights for one sample, with a row for each query. */
  weigh(sample: number, head: number): Matrix {
    const { input, weights } = this;
    const count = itemCount(input, sample);
    const matrix = this.dotProducts(
      weights,
      this.block(input, sample, head),
      this.block(input, sample, head, KEYS),
      count,
    );
    const end = count * matrix.stride;
    for (let row = 0; row < end; row += matrix.stride) {
      let largest = -Infinity;
      for (let at = row; at < row + count; at++) largest = Math.max(largest, weights[at]);
      for (let at = row; at < row + count; at++) weights[at] = SCALE * (weights[at] - largest);
    }
    this.network.kernels.exponential(matrix.address, end);
    for (let row = 0; row < end; row += matrix.stride) {
      let sum = 0;
      for (let at = row; at < row + count; at++) sum += weights[at];
      for (let at = row; at < row + count; at++) weights[at] /= sum;
    }
    return matrix;
  }

  /** Writes left · rightᵀ, of which each has `count` rows, to the array. */
  dotProducts({ byteOffset }: Float32Array, left: Matrix, right: Matrix, count: number): Matrix {
    const { kernels } = this.network;
    const product = { address: byteOffset, columns: count, stride: roundUp(count) };
    const transposed = { address: this.transposed.byteOffset, columns: count, stride: product.stride };
    kernels.transpose(transposed, right);
    kernels.gemm(product, left, transposed, count, this.zeros, ACTIVATION_CODES.none);
    return product;
  }
}

export const attentionOperations: LayerOperations<Attention> = {
  cost: ({ output }) => 2 * output.rowsPerSample * output.rowsPerSample * output.columns,

  /**
   *   ∇values = weightsᵀ · delta      ∇weights = delta · valuesᵀ      ∇scores = weights ⊙ (∇weights − Σ weights ⊙ ∇weights)
   *   ∇queries = ∇scores · keys / √HEAD_SIZE      ∇keys = ∇scoresᵀ · queries / √HEAD_SIZE
   */
  backward(layer, context) {
    const { input, output, weights, zeros } = layer;
    const { kernels } = context.arena;
    const [delta, ofInput] = [context.allocateGradient(output), context.gradients.get(input) as Activations];
    const slopes = context.arena.allocate(Float32Array, roundUp(input.rowsPerSample) ** 2);
    const backwardHead = (sample: number, head: number): void => {
      const [queries, keys, values] = [QUERIES, KEYS, VALUES].map((kind) => layer.block(input, sample, head, kind));
      const [matrix, ofOutput] = [layer.weigh(sample, head), layer.block(delta, sample, head)];
      const { columns: count, stride } = matrix;
      kernels.gemmTransposed(layer.block(ofInput, sample, head, VALUES), matrix, ofOutput, count);
      const ofScores = layer.dotProducts(slopes, ofOutput, values, count);
      for (let row = 0; row < count * stride; row += stride) {
        let mean = 0;
        for (let at = row; at < row + count; at++) mean += weights[at] * slopes[at];
        for (let at = row; at < row + count; at++) slopes[at] = SCALE * weights[at] * (slopes[at] - mean);
      }
      kernels.gemm(layer.block(ofInput, sample, head), ofScores, keys, count, zeros, ACTIVATION_CODES.none);
      kernels.gemmTransposed(layer.block(ofInput, sample, head, KEYS), ofScores, queries, count);
    };
    return ({ size }) => {
      kernels.clear(ofInput.address, rowsOf(input, size) * ofInput.stride);
      for (let sample = 0; sample < size; sample++)
        for (let head = 0; head < layer.heads; head++) backwardHead(sample, head);
    };
  },

  toOnnx({ input, output, heads }, { graph, names }) {
    const { rowsPerSample: most, columns } = output;
    const block = (kind: number, order: number[]): string => {
      const value = graph.slice(names.get(input) as string, kind * columns, columns);
      return graph.transpose(graph.reshape(value, [most, heads, HEAD_SIZE]), order);
    };
    const scores = graph.scale(graph.apply("MatMul", [block(QUERIES, [0, 2, 1, 3]), block(KEYS, [0, 2, 3, 1])]), SCALE);
    const present = graph.reshape(names.get(input.offsets as Int32Array) as string, [1, 1, most]);
    const weights = graph.apply("Softmax", [graph.where(present, scores, -1e30)], { axis: -1 });
    const mixed = graph.apply("MatMul", [weights, block(VALUES, [0, 2, 1, 3])]);
    names.set(output, graph.reshape(graph.transpose(mixed, [0, 2, 1, 3]), [most, columns]));
  },
};
