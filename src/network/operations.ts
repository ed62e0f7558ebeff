// What a layer does besides its forward pass. A layer's file exports these apart from its class, so that a bundle
// that only acts leaves them out.
import type { RandomStream } from "../base/random.js";
import type { Graph } from "../formats/onnx-graph.js";
import type { StoredTensor } from "../formats/safetensors.js";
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

export interface BackwardContext {
  readonly arena: LearningArena;
  /** The gradient at each layer's output. The encoder's output has none, since nothing before it learns. */
  readonly gradients: ReadonlyMap<Activations, Activations>;
  /** Allocates the gradient at these activations, and adds it to `gradients`. */
  allocateGradient(activations: Activations): Activations;
  /** A transposed copy of a weight matrix, which is kept up to date. */
  transposeOf(weight: Parameter): Matrix;
}

export interface OnnxContext {
  readonly graph: Graph;
  /** The name in the graph of each matrix that an earlier layer has computed. */
  readonly names: Map<Matrix, string>;
  /** A tensor of the policy's file. */
  tensor(name: string): StoredTensor;
}
