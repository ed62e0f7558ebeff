import type { Arena } from "../kernels/arena.js";
import type { Network } from "../network/network.js";
import type { Layout } from "../spaces/layout.js";

/** Normalised numbers are clipped to this many standard deviations. */
export const NORMALIZED_LIMIT = 10;

/** The network sees (number − mean) · scale. */
export interface ObservationStatistics {
  readonly mean: Float64Array;
  readonly scale: Float64Array;
}

export function allocateStatistics(arena: Arena, { continuousSize }: Layout): ObservationStatistics {
  return { mean: arena.allocate(Float64Array, continuousSize), scale: arena.allocate(Float64Array, continuousSize) };
}

/** Turns observations into a network's inputs: numbers are normalised, and each choice becomes a one-hot input. */
export class Encoder {
  readonly mean: Float64Array;
  readonly scale: Float64Array;
  private readonly limit: number;

  constructor(
    private readonly arena: Arena,
    readonly layout: Layout,
    normalize: boolean,
    { mean, scale } = allocateStatistics(arena, layout),
  ) {
    this.mean = mean;
    this.scale = scale;
    this.limit = normalize ? NORMALIZED_LIMIT : Infinity;
  }

  /**
   * Fills the network's inputs from the first `count` of `rows`. With `copies` above 1, each observation becomes
   * that many rows: the entries that they share, then one action's features.
   */
  encode(network: Network, observations: Float64Array, rows: Int32Array, count: number, copies: number): void {
    const { continuousSize, size, nvec } = this.layout;
    const { input, inputStride } = network.layers[0];
    const own = copies > 1 ? (this.layout.features?.features ?? 0) : 0;
    const shared = continuousSize - copies * own;
    for (let copy = 0; copy < copies; copy++) {
      const to = input + 4 * copy * inputStride;
      this.normalize(to, copies * inputStride, observations, rows, count, 0, shared);
      this.normalize(to + 4 * shared, copies * inputStride, observations, rows, count, shared + copy * own, own);
    }
    const { hot, shape } = network;
    for (let row = 0; nvec.length > 0 && row < count * copies; row++) {
      const from = rows[Math.floor(row / copies)] * size + continuousSize;
      for (let choice = 0, first = shape.numbers; choice < nvec.length; first += nvec[choice++]) {
        hot[row * nvec.length + choice] = first + observations[from + choice];
      }
    }
  }

  private normalize(
    to: number,
    stride: number,
    observations: Float64Array,
    rows: Int32Array,
    count: number,
    first: number,
    columns: number,
  ): void {
    if (columns === 0) return;
    this.arena.kernels.normalizeRows(
      to,
      stride,
      observations.byteOffset + 8 * first,
      this.layout.size,
      rows.byteOffset,
      count,
      columns,
      this.mean.byteOffset + 8 * first,
      this.scale.byteOffset + 8 * first,
      this.limit,
    );
  }
}
