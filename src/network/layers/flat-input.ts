import type { Normalization } from "../../kernels/kernels.js";
import type { Matrix } from "../../kernels/matrix.js";
import type { Layout, Part } from "../../spaces/layout.js";
import { fieldOf, startOf } from "../../spaces/values.js";
import type { Activations, Batch, Layer } from "../layer.js";
import type { Network } from "../network.js";
import { normalizeInOnnx } from "../onnx-inputs.js";
import type { LayerOperations } from "../operations.js";

/**
 * The first layer of every network. It gathers the flat parts of a batch's observations, normalises their real numbers,
 * and turns each discrete value into the index of a one-hot input.
 */
export class FlatInput implements Layer {
  readonly output: Activations;
  /** For each row of the output, the positions of the 1s among the one-hot inputs. */
  readonly indices: Matrix & { readonly values: Int32Array };
  /** How many real numbers all the rows of a sample have in common. */
  private readonly shared: number;

  /** With `perAction`, an observation with action features becomes a row for each action: the shared numbers, then that action's. */
  constructor(
    private readonly network: Network,
    readonly layout: Layout,
    readonly normalization: Normalization,
    perAction: boolean,
  ) {
    const { actions = 1, features = 0 } = (perAction && layout.features) || {};
    const { length } = layout.nvec;
    const values = network.arena.allocate(Int32Array, network.capacity * actions * length);
    this.indices = { address: values.byteOffset, columns: length, stride: length, values };
    this.shared = layout.continuousSize - actions * features;
    // The kernel writes whole vectors of four, and an action's features may begin at any column.
    this.output = network.activations(this.shared + features, actions, 3);
  }

  forward(batch: Batch): void {
    const { output, shared, normalization } = this;
    const { kernels } = this.network.arena;
    const { size, nvec, continuousSize } = this.layout;
    const { observations } = batch.columns;
    const source = { address: observations.byteOffset, columns: size, stride: size };
    const { rowsPerSample } = output;
    const features = output.columns - shared;
    const stride = rowsPerSample * output.stride;
    for (let action = 0; action < rowsPerSample; action++) {
      const address = output.address + 4 * action * output.stride;
      if (shared) kernels.normalize({ address, columns: shared, stride }, source, 0, batch, normalization);
      if (!features) continue;
      const own = { address: address + 4 * shared, columns: features, stride };
      kernels.normalize(own, source, shared + action * features, batch, normalization);
    }
    for (let row = 0; nvec.length > 0 && row < batch.size * rowsPerSample; row++) {
      const from = batch.rows[Math.floor(row / rowsPerSample)] * size + continuousSize;
      for (let part = 0, first = 0; part < nvec.length; first += nvec[part++])
        this.indices.values[row * nvec.length + part] = first + observations[from + part];
    }
  }
}

export const flatInputOperations: LayerOperations<FlatInput> = {
  /** Each part of the observation is an input of the graph. */
  toOnnx({ layout, output, indices, normalization }, context) {
    const { graph, names } = context;
    const { rowsPerSample } = output;
    const numbers = layout.parts.flatMap((part) => {
      if (part.space.type !== "box" && part.space.type !== "actionFeatures") return [];
      const value = normalizeInOnnx(part, normalization.limit, context);
      if (rowsPerSample === 1) return value;
      if (part.space.type === "actionFeatures") return graph.reshape(value, [rowsPerSample, part.space.features]);
      return graph.apply("Expand", [graph.reshape(value, [1, part.size]), graph.int64s([1, rowsPerSample, 1])]);
    });
    const choices = layout.parts.flatMap((part) => {
      if (part.nvec.length === 0) return [];
      const starts = startsOf(part);
      let next = part.firstCategory;
      const firsts = part.nvec.map((count, index) => {
        next += count;
        return next - count - starts[index];
      });
      const input = graph.input(fieldOf(part, "observation"), "int64", shapeOf(part));
      return graph.apply("Add", [graph.reshape(input, [part.size]), graph.int64s(firsts)]);
    });
    if (numbers.length > 0) names.set(output, graph.concat(numbers));
    if (choices.length > 0) names.set(indices, graph.concat(choices));
  },
};

/** The shape of a part's input or output in ONNX, without the batch. */
export function shapeOf({ space, size }: Part): number[] {
  return space.type === "discrete" || space.type === "pointer" ? [] : [size];
}

/** The first value of each of a part's choices. */
export function startsOf({ space, nvec }: Part): number[] {
  return space.type === "discrete" ? [space.start] : nvec.map((_, index) => startOf(space, index));
}
