import type { Normalization } from "../../kernels/kernels.js";
import type { Matrix } from "../../kernels/matrix.js";
import type { Layout, Part } from "../../spaces/layout.js";
import { fieldOf, startOf } from "../../spaces/values.js";
import type { Activations, Batch, Layer } from "../layer.js";
import type { Network } from "../network.js";
import type { LayerOperations, OnnxContext } from "../operations.js";

/**
 * The first layer of every network. It gathers a batch's observations, normalises their real numbers, and turns each
 * discrete value into the index of a one-hot input.
 */
export class Encoder implements Layer {
  readonly output: Activations;
  /** For each row of the output, the positions of the 1s among all the inputs. They come after the real numbers. */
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
      for (let part = 0, first = output.columns; part < nvec.length; first += nvec[part++])
        this.indices.values[row * nvec.length + part] = first + observations[from + part];
    }
  }
}

export const encoderOperations: LayerOperations<Encoder> = {
  /** Each part of the observation is an input of the graph. */
  toOnnx({ layout, output, indices, normalization }, context) {
    const { graph, names } = context;
    const { rowsPerSample } = output;
    const numbers = layout.parts.flatMap((part) => {
      if (part.nvec.length > 0) return [];
      const value = normalizeInOnnx(part, normalization.limit, context);
      if (rowsPerSample === 1) return value;
      if (part.space.type === "actionFeatures") return graph.reshape(value, [rowsPerSample, part.space.features]);
      return graph.apply("Expand", [graph.reshape(value, [1, part.size]), graph.int64s([1, rowsPerSample, 1])]);
    });
    const choices = layout.parts.flatMap((part) => {
      if (part.nvec.length === 0) return [];
      const starts = startsOf(part);
      let next = output.columns + part.firstCategory;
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
  return space.type === "discrete" ? [] : [size];
}

/** The first value of each of a part's choices. */
export function startsOf({ space, nvec }: Part): number[] {
  return space.type === "discrete" ? [space.start] : nvec.map((_, index) => startOf(space, index));
}

/** The most rounding error that is accepted, in standard deviations of the number. */
const MAX_ERROR = 1e-2;

/** Whether the part has a number whose variation float32 cannot resolve, such as a Unix time. */
export function needsFloat64({ offset, size }: Part, mean: ArrayLike<number>, scale: ArrayLike<number>): boolean {
  // Rounding to float32 changes a number by up to 2⁻²⁴ of its size.
  for (let index = offset; index < offset + size; index++)
    if (Math.abs(mean[index]) * 2 ** -24 * scale[index] > MAX_ERROR) return true;
  return false;
}

/** An infinite `limit` means that observations are not normalised. */
function normalizeInOnnx(part: Part, limit: number, { graph, tensor }: OnnxContext): string {
  const [means, scales] = [tensor("observation.mean").values, tensor("observation.scale").values];
  const [mean, scale] = [means, scales].map((all) =>
    Float64Array.from(all.subarray(part.offset, part.offset + part.size)),
  );
  const precise = needsFloat64(part, means, scales);
  let value = graph.input(fieldOf(part, "observation"), precise ? "float64" : "float32", [part.size]);
  if (limit === Infinity) return value;
  if (precise) value = graph.cast(graph.apply("Sub", [value, graph.doubles(mean)]), "float32");
  else {
    // Many engines lack float64, so the mean is subtracted in two float32 parts, which keeps its digits.
    value = graph.apply("Sub", [value, graph.floats(mean)]);
    value = graph.apply("Sub", [value, graph.floats(mean.map((one) => one - Math.fround(one)))]);
  }
  value = graph.apply("Mul", [value, graph.floats(scale)]);
  return graph.apply("Clip", [value, graph.floats([-limit], []), graph.floats([limit], [])]);
}
