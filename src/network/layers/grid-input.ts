import type { Normalization } from "../../kernels/kernels.js";
import { fromRow } from "../../kernels/matrix.js";
import type { Part } from "../../spaces/layout.js";
import type { Grid } from "../../spaces/spaces.js";
import { fieldOf } from "../../spaces/values.js";
import { ItemNormalizer } from "../item-normalizer.js";
import type { Batch, CellActivations, Layer } from "../layer.js";
import type { Network } from "../network.js";
import { normalizeInOnnx } from "../onnx-inputs.js";
import type { LayerOperations } from "../operations.js";

/** Gathers a grid from a batch's observations. A category becomes a one-hot vector, and channels are normalised. */
export class GridInput implements Layer {
  readonly output: CellActivations;
  private readonly normalizer: ItemNormalizer;

  /** `rowSize` is the length of an observation's flat form. */
  constructor(
    network: Network,
    readonly part: Part<Grid>,
    private readonly rowSize: number,
    readonly normalization: Normalization,
  ) {
    const { width, height, categories = 0, channels = categories } = part.space;
    this.output = network.cellActivations({ width, height, channels, pitch: width * channels });
    this.normalizer = new ItemNormalizer(network, part, normalization);
  }

  forward({ columns: { observations }, rows, size }: Batch): void {
    const { output, part } = this;
    const { values, stride, cells } = output;
    const { channels } = cells;
    const count = cells.width * cells.height;
    if (part.space.categories) values.fill(0, 0, size * stride);
    for (let sample = 0; sample < size; sample++) {
      const from = rows[sample] * this.rowSize + part.offset;
      if (part.space.categories) {
        for (let cell = 0; cell < count; cell++)
          values[sample * stride + cell * channels + (observations[from + cell] | 0)] = 1;
      } else {
        const { address } = fromRow(output, sample);
        this.normalizer.normalize({ address, columns: channels, stride: channels }, observations, from, count);
      }
    }
  }
}

export const gridInputOperations: LayerOperations<GridInput> = {
  toOnnx({ part, output, normalization }, context) {
    const { graph, names } = context;
    const { height, width, channels } = output.cells;
    if (!part.space.categories) {
      names.set(output, normalizeInOnnx(part, normalization.limit, context, [part.size], [height, width, channels]));
      return;
    }
    const cells = graph.reshape(graph.input(fieldOf(part, "observation"), "int64", [part.size]), [height, width, 1]);
    names.set(output, graph.cast(graph.apply("Equal", [cells, graph.int64s([...Array(channels).keys()])]), "float32"));
  },
};
