import { MAX_THREADS } from "../parallel/device.js";
import { MAX_SHARDS, type Model } from "./model.js";
import { BATCH_ROWS, batchRows } from "./workspace.js";

// In multiply-adds of a forward pass.
/** The least work that is worth a shard of its own. */
const MIN_GRADIENT_WORK = 1e6;
const MIN_FORWARD_WORK = 2e5;
/** About the most work between two chances for the event loop to run. */
const CHUNK_WORK = 3e7;
/** The fewest rows of a shard. */
const [MIN_GRADIENT_ROWS, MIN_FORWARD_ROWS] = [32, 8];

/**
 * Decides how rows are split into shards for threads. The split depends only on sizes, never on the number of threads,
 * so any number of threads gives the same bits.
 */
export class Sharding {
  /** How many rows to process between two pauses. */
  readonly chunkRows: number;
  private readonly minGradientRows: number;

  /** `cost` is the multiply-adds of one row. */
  constructor(
    private readonly cost: number,
    model: Pick<Model, "spec" | "options">,
  ) {
    // With memory, a shard needs a whole batch of sequences, or each time step's matrix product is too thin to be fast.
    this.minGradientRows = model.options.memory > 0 ? batchRows(model) : MIN_GRADIENT_ROWS;
    const unit = MAX_SHARDS * BATCH_ROWS;
    this.chunkRows = unit * Math.ceil(CHUNK_WORK / (unit * (cost + 1000)));
  }

  forForward(rows: number): number {
    return this.count(rows, MIN_FORWARD_WORK, Math.min(MAX_THREADS, rows / MIN_FORWARD_ROWS));
  }

  forGradient(rows: number): number {
    return this.count(rows, MIN_GRADIENT_WORK, Math.min(MAX_SHARDS, rows / this.minGradientRows));
  }

  /** A power of two, which the usual numbers of cores share evenly. */
  private count(rows: number, minWork: number, most: number): number {
    let shards = 1;
    while (2 * shards <= Math.min(most, (rows * this.cost) / minWork)) shards *= 2;
    return shards;
  }
}
