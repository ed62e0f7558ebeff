import type { Normalization } from "../../kernels/kernels.js";
import { fromRow, roundUp } from "../../kernels/matrix.js";
import type { Part } from "../../spaces/layout.js";
import type { Image } from "../../spaces/spaces.js";
import type { Batch, CellActivations, Layer } from "../layer.js";
import type { Network } from "../network.js";
import { normalizeInOnnx } from "../onnx-inputs.js";
import type { LayerOperations } from "../operations.js";

/**
 * Gathers and normalises an image from a batch's observations. The frames of a stack are interleaved by rows: the top row
 * of each frame, then the second row of each, and so on. A window that is `frames` times as tall then sees them all.
 */
export class ImageInput implements Layer {
  readonly output: CellActivations;
  /** The channels' statistics, repeated along a row of pixels. */
  private readonly means: Float32Array;
  private readonly scales: Float32Array;

  /** `frameSize` is the bytes of all the observation's images. */
  constructor(
    private readonly network: Network,
    readonly part: Part<Image>,
    private readonly frameSize: number,
    readonly frames: number,
    readonly normalization: Normalization,
  ) {
    const { width, height, channels } = part.space;
    const pitch = roundUp(width * channels);
    this.output = network.cellActivations({ width, height: frames * height, channels, pitch });
    this.means = network.arena.allocate(Float32Array, pitch);
    this.scales = network.arena.allocate(Float32Array, pitch);
  }

  forward({ columns: { pixels }, rows, size }: Batch): void {
    const { output, part, frames, frameSize, means, scales } = this;
    const { mean, scale, limit } = this.normalization;
    const { width, height, channels } = part.space;
    const { pitch } = output.cells;
    const columns = width * channels;
    for (let column = 0; column < columns; column++) {
      means[column] = mean[part.firstStatistic + (column % channels)];
      scales[column] = scale[part.firstStatistic + (column % channels)];
    }
    for (let sample = 0; sample < size; sample++) {
      // A native kernel trusts this address, and a row's number may have come from a queue.
      const first = Math.min((rows[sample] >>> 0) * frames * frameSize, pixels.length - frames * frameSize);
      for (let frame = 0; frame < frames; frame++) {
        const to = { address: fromRow(output, sample).address + 4 * frame * pitch, columns, stride: frames * pitch };
        const from = { address: pixels.byteOffset + first + frame * frameSize + part.offset, columns, stride: columns };
        this.network.kernels.normalizeBytes(to, from, height, means.byteOffset, scales.byteOffset, limit);
      }
    }
  }
}

export const imageInputOperations: LayerOperations<ImageInput> = {
  /** The input has the frames one after another, oldest first. */
  toOnnx({ part, frames, output, normalization }, context) {
    const { graph, names } = context;
    const { width, height, channels } = part.space;
    const stack = normalizeInOnnx(
      part,
      normalization.limit,
      context,
      [frames * part.size],
      [frames, height, width, channels],
    );
    names.set(output, graph.reshape(graph.transpose(stack, [0, 2, 1, 3, 4]), [frames * height, width, channels]));
  },
};
