import type { Normalization } from "../../kernels/kernels.js";
import type { Part } from "../../spaces/layout.js";
import type { Entities } from "../../spaces/spaces.js";
import { fieldOf } from "../../spaces/values.js";
import { ItemNormalizer } from "../item-normalizer.js";
import { type Activations, type Batch, itemsOf, type Layer } from "../layer.js";
import type { Network } from "../network.js";
import { normalizeInOnnx } from "../onnx-inputs.js";
import type { LayerOperations } from "../operations.js";

/** Gathers and normalises a list from a batch's observations. Only the items that are present get a row, or cost any time. */
export class ListInput implements Layer {
  readonly output: Activations & { readonly offsets: Int32Array };
  private readonly normalizer: ItemNormalizer;

  /** `rowSize` is the length of an observation's flat form. */
  constructor(
    network: Network,
    readonly part: Part<Entities>,
    private readonly rowSize: number,
    readonly normalization: Normalization,
  ) {
    const { max, features } = part.space;
    this.output = { ...network.activations(features, max), offsets: new Int32Array(network.capacity + 1) };
    this.normalizer = new ItemNormalizer(network, part, normalization);
  }

  forward({ columns: { observations }, rows, size }: Batch): void {
    const { output, part } = this;
    for (let sample = 0; sample < size; sample++) {
      const from = rows[sample] * this.rowSize + part.offset;
      // Native kernels trust this count, and a row may have come from a file or a queue.
      const count = Math.min(observations[from] >>> 0, part.space.max);
      output.offsets[sample + 1] = output.offsets[sample] + count;
      this.normalizer.normalize(itemsOf(output, sample), observations, from + 1, count);
    }
  }
}

export const listInputOperations: LayerOperations<ListInput> = {
  /** The list is padded to `max` items, and a second input says how many are present. */
  toOnnx({ part, output, normalization }, context) {
    const { graph, names } = context;
    const { max, features } = part.space;
    names.set(output, normalizeInOnnx(part, normalization.limit, context, [max, features]));
    const length = graph.reshape(graph.input(`${fieldOf(part, "observation")}.length`, "int64", []), [1, 1]);
    names.set(output.offsets, graph.apply("Less", [graph.int64s([...Array(max).keys()], [max, 1]), length]));
  },
};
