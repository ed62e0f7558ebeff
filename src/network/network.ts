import type { Arena } from "../kernels/arena.js";
import type { EncoderKernels, ForwardKernels } from "../kernels/kernels.js";
import { roundUp, strideOf } from "../kernels/matrix.js";
import type { Activations, Batch, CellActivations, Cells, Layer } from "./layer.js";
import type { Parameter } from "./parameters.js";

/** Layers that run in order, on batches of up to `capacity` samples. It knows no particular kind of layer. */
export class Network {
  readonly layers: Layer[] = [];
  readonly parameters: Parameter[] = [];
  /** The length of the padded vector of all parameters. */
  size = 0;
  /** That vector. Set it once all parameters have been declared. Networks on several threads share one. */
  weights!: Float32Array;
  /** The batch that the layers' outputs are of. */
  latestBatch: Batch | undefined;

  constructor(
    readonly arena: Arena,
    readonly capacity: number,
  ) {}

  add<Added extends Layer>(layer: Added): Added {
    this.layers.push(layer);
    return layer;
  }

  /** Declares a vector, or a matrix whose rows lie `stride` apart. */
  parameter(name: string, shape: Parameter["shape"], stride = 0): Parameter {
    const parameter = { name, shape, offset: this.size, stride };
    this.size += roundUp(roundUp(shape[0]) * (stride || 1), 16);
    this.parameters.push(parameter);
    return parameter;
  }

  /** Allocates a layer's output. `padding` is how far past its last column a kernel may write. */
  activations(columns: number, rowsPerSample: number, padding = 0, activation = 0): Activations {
    const stride = strideOf(columns + padding);
    const values = this.arena.allocate(Float32Array, this.capacity * rowsPerSample * stride);
    return { address: values.byteOffset, columns, stride, values, rowsPerSample, activation };
  }

  /** Allocates the output of a layer that has a row for each sample, with these cells in it. */
  cellActivations(cells: Cells, activation = 0): CellActivations {
    return { ...this.activations(cells.height * cells.pitch, 1, 3, activation), cells };
  }

  /** The acting arena has the `EncoderKernels` only once a policy has needed them. */
  get kernels(): ForwardKernels & EncoderKernels {
    return this.arena.kernels as ForwardKernels & EncoderKernels;
  }

  forward(batch: Batch, layers = this.layers): void {
    for (const layer of layers) layer.forward(batch);
    this.latestBatch = batch;
  }
}
