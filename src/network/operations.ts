// What a layer does besides its forward pass. A layer's file exports these apart from its class, so that a bundle
// that only acts leaves them out.
import type { RandomStream } from "../base/random.js";
import type { Graph } from "../formats/onnx-graph.js";
import type { StoredTensor } from "../formats/safetensors.js";
import type { GradientTarget } from "../kernels/kernels.js";
import type { LearningArena } from "../kernels/learning-arena.js";
import type { Matrix } from "../kernels/matrix.js";
import type { Activations, Batch, Layer } from "./layer.js";
import type { Parameter } from "./parameters.js";

export interface LayerOperations<Own extends Layer> {
  /** About how many multiply-adds one sample takes in the forward pass. */
  cost?(layer: Own): number;
  /** Draws the layer's first weights. */
  initialize?(layer: Own, stream: RandomStream): void;
  /** Allocates what the layer's backward pass needs, and returns that pass. */
  backward?(layer: Own, context: BackwardContext): BackwardPass;
  /** Adds the layer to an ONNX graph, and records the name of its output in `context.names`. */
  toOnnx(layer: Own, context: OnnxContext): void;
}

/**
 * Reads the gradient at the layer's output, and writes the gradient at its input. It adds the gradient of its
 * parameters to `gradient`, which is laid out like the network's weights.
 */
export type BackwardPass = (batch: Batch, gradient: Float32Array) => void;

export type CopyWeights = (to: Matrix, from: Matrix) => void;

export interface BackwardContext {
  readonly arena: LearningArena;
  /** The gradient at each layer's output. The encoder's output has none, since nothing before it learns. */
  readonly gradients: ReadonlyMap<Activations, Activations>;
  /** Allocates the gradient at these activations, and adds it to `gradients`. */
  allocateGradient(activations: Activations): Activations;
  /**
   * Where a layer puts the gradient at one of its inputs; undefined if nothing before that learns. If several layers read
   * the same input, the first to run writes, the others add, and the last applies the derivative of the activation.
   */
  gradientAt(input: Activations): ((batch: Batch) => GradientTarget) | undefined;
  /** A transposed copy of a weight matrix, which is kept up to date. */
  transposeOf(weight: Parameter): Matrix;
  /** A copy of a weight matrix in another order, which `update` fills in whenever the weights have changed. */
  copyOf(weight: Parameter, rows: number, columns: number, stride: number, update: CopyWeights): Matrix;
}

export interface OnnxContext {
  readonly graph: Graph;
  /**
   * The name in the graph of each matrix that an earlier layer has computed. Cells have the shape [batch, height, width,
   * channels], and items [batch, max, features]. Under a list's `offsets` is which items are present, as [batch, max, 1].
   */
  readonly names: Map<Matrix | Int32Array, string>;
  /** A tensor of the policy's file. */
  tensor(name: string): StoredTensor;
}
