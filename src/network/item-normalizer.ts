import type { Normalization } from "../kernels/kernels.js";
import type { Matrix } from "../kernels/matrix.js";
import { itemsIn, type Part, type Structured } from "../spaces/layout.js";
import type { Network } from "./network.js";

/** Normalises the cells of a grid or the items of a list, which all share the same statistics. */
export class ItemNormalizer {
  /** 0, 1, 2 and so on: the kernel selects rows, and here it takes them all. */
  private readonly rows: Int32Array;

  constructor(
    private readonly network: Network,
    private readonly part: Part<Structured>,
    private readonly normalization: Normalization,
  ) {
    this.rows = network.arena.allocate(Int32Array, itemsIn(part.space));
    for (let index = 0; index < this.rows.length; index++) this.rows[index] = index;
  }

  /** Writes a row of `output` for each of `count` items, which begin at `observations[from]`. */
  normalize(output: Matrix, observations: Float64Array, from: number, count: number): void {
    const { firstStatistic } = this.part;
    // The kernel skips as many numbers of each row as it does of the statistics.
    const address = observations.byteOffset + 8 * (from - firstStatistic);
    const items = { address, columns: output.columns, stride: output.columns };
    this.network.kernels.normalize(output, items, firstStatistic, { rows: this.rows, size: count }, this.normalization);
  }
}
