import type { RandomStream } from "../../base/random.js";
import { constantMatrix } from "../../kernels/arena.js";
import { ACTIVATION_CODES } from "../../kernels/kernels.js";
import { type Matrix, roundUp } from "../../kernels/matrix.js";
import type { Activation } from "../../options/options.js";
import { type Activations, type Batch, type Layer, rowsOf } from "../layer.js";
import type { Network } from "../network.js";
import type { BackwardContext, BackwardPass, LayerOperations, OnnxContext } from "../operations.js";
import { forEachElement, matrixOf, type Parameter } from "../parameters.js";

const THIN_OUTPUTS = 8;

/** The distribution of a layer's first weights. What is left out is 0. */
export interface Initialization {
  /** The weights have the variance gain / inputs. With 0, they are not random. */
  readonly gain: number;
  /** The weights have the mean weightSum / inputs. */
  readonly weightSum?: number;
  /** This is added to the weight from each input to the output of the same number. */
  readonly diagonal?: number;
  /** The biases are uniform within biasMean ± biasRange. */
  readonly biasMean?: number;
  readonly biasRange?: number;
}

export interface DenseOptions extends Initialization {
  /** The parameters are called NAME.weight and NAME.bias. */
  readonly name: string;
  readonly outputs: number;
  readonly bias: boolean;
  readonly activation?: Activation;
  /** How far past the output's last column the next layer's kernels may write. */
  readonly padding?: number;
}

/** A fully connected layer: output = activation(input · weight + bias). */
export class Dense implements Layer {
  readonly output: Activations;
  /** A row for each input. */
  readonly weight: Parameter;
  readonly bias: Parameter | undefined;
  private readonly zeros: Matrix;

  constructor(
    readonly network: Network,
    readonly input: Activations,
    readonly options: DenseOptions,
    weightRows = input.columns,
  ) {
    const { name, outputs, bias, padding, activation = "none" } = options;
    const output = network.activations(outputs, input.rowsPerSample, padding, ACTIVATION_CODES[activation]);
    this.output = input.offsets ? { ...output, offsets: input.offsets } : output;
    this.weight = network.parameter(`${name}.weight`, [weightRows, outputs], this.output.stride);
    if (bias) this.bias = network.parameter(`${name}.bias`, [outputs]);
    this.zeros = constantMatrix(network.arena, outputs, 0);
  }

  forward({ size }: Batch): void {
    this.multiply(rowsOf(this.input, size), this.input, this.output, this.output.activation);
  }

  /** output = activation(input · weight + bias). The matrices may be parts of the layer's own. */
  multiply(rows: number, input: Matrix, output: Matrix, activation: number = ACTIVATION_CODES.none): void {
    const { weight, bias } = this;
    const { arena, weights } = this.network;
    arena.kernels.gemm(
      output,
      input,
      matrixOf(weight, weights),
      rows,
      bias ? matrixOf(bias, weights) : this.zeros,
      activation,
    );
  }
}

export const denseOperations: LayerOperations<Dense> = {
  cost: denseCost,
  initialize: initializeDense,
  backward: denseBackward,
  toOnnx: (layer, context) => finishOnnx(layer, context, productToOnnx(layer, context)),
};

/** `fanIn` is how many of the inputs can be other than 0 at a time. */
export function denseCost({ input, output }: Dense, fanIn = input.columns): number {
  return input.rowsPerSample * fanIn * output.stride;
}

export function initializeDense(
  layer: Pick<Dense, "network" | "input" | "weight" | "bias"> & { options: Initialization },
  stream: RandomStream,
  fanIn = layer.input.fanIn ?? layer.input.columns,
): void {
  const { network, weight, bias } = layer;
  const { weights } = network;
  const { gain, weightSum = 0, diagonal, biasMean = 0, biasRange } = layer.options;
  // A uniform distribution within ± limit has the variance limit² / 3.
  const limit = Math.sqrt((3 * gain) / fanIn);
  if (gain > 0) {
    forEachElement([weight], (_, index) => {
      weights[index] = weightSum / fanIn + limit * (2 * stream.next() - 1);
    });
  }
  if (diagonal) for (let row = 0; row < fanIn; row++) weights[weight.offset + row * weight.stride + row] += diagonal;
  forEachElement(bias ? [bias] : [], (_, index) => {
    weights[index] = biasMean + (biasRange ? stream.random.uniform(-biasRange, biasRange) : 0);
  });
}

/**
 * `delta` is the gradient before the activation, which the next layer has written.
 *
 *   ∇weight += inputᵀ · delta      ∇bias += Σ rows of delta      earlier delta = (delta · weightᵀ) ⊙ activation′(input)
 */
export function denseBackward({ input, output, weight, bias }: Dense, context: BackwardContext): BackwardPass {
  const { arena } = context;
  const { kernels } = arena;
  const delta = context.allocateGradient(output);
  const inputGradient = context.gradientAt(input);
  const transposed = inputGradient && context.transposeOf(weight);
  const ones = constantMatrix(arena, 1, 1);
  // Vectors run along a product's rows, so a layer with few outputs is faster with its gradient transposed. That
  // writes whole vectors, so the inputs must fill them, and be all of the weight's rows.
  const transposedGradient = transposed &&
    weight.shape[0] === roundUp(input.columns) &&
    weight.shape[0] === input.columns &&
    output.columns <= THIN_OUTPUTS && {
      ...transposed,
      address: arena.allocate(Float32Array, THIN_OUTPUTS * transposed.stride).byteOffset,
    };
  const paddedDelta = { address: delta.address, columns: roundUp(delta.columns), stride: delta.stride };
  return (batch, gradient) => {
    const rows = rowsOf(input, batch.size);
    const weightGradient = matrixOf(weight, gradient);
    if (transposedGradient) {
      kernels.transpose(transposedGradient, weightGradient);
      kernels.gemmTransposed(transposedGradient, paddedDelta, input, rows);
      kernels.transpose(weightGradient, transposedGradient);
    } else kernels.gemmTransposed(weightGradient, input, delta, rows);
    if (bias) kernels.gemmTransposed(matrixOf(bias, gradient), ones, delta, rows);
    if (transposed) kernels.gemmBackward(inputGradient(batch), delta, transposed, rows);
  };
}

/** input · weight, with the rows of the weight that belong to `input`. */
export function productToOnnx({ input, output, weight }: Dense, { graph, names, tensor }: OnnxContext): string {
  const values = tensor(weight.name).values.subarray(0, input.columns * output.columns);
  return graph.apply("MatMul", [names.get(input) as string, graph.floats(values, [input.columns, output.columns])]);
}

/** Adds the bias to `product`, applies the activation, and records the result as the layer's output. */
export function finishOnnx({ output, bias, options }: Dense, context: OnnxContext, product: string): void {
  const { graph, names, tensor } = context;
  const sum = bias ? graph.apply("Add", [product, graph.floats(tensor(bias.name).values)]) : product;
  names.set(output, options.activation ? graph.apply({ tanh: "Tanh", relu: "Relu" }[options.activation], [sum]) : sum);
}
