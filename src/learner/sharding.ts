import type { ResolvedOptions } from "../options/options.js";
import { MAX_THREADS } from "../parallel/device.js";
import { MAX_SHARDS } from "./model.js";
import { BATCH_ROWS, batchRows } from "./workspace.js";

// In multiply-adds of a forward pass.
/** The least work that is worth a shard of its own. */
const MIN_GRADIENT_WORK = 1e6;
const MIN_FORWARD_WORK = 2e5;
/** About the most work between two chances for the event loop to run. */
const CHUNK_WORK = 3e7;

/**
 * Decides how rows are split into shards for threads. The split depends only on sizes, never on the number of threads,
 * so any number of threads gives the same bits.
 */
export class Sharding {
  /** How many rows to process between two pauses. */
  readonly chunkRows: number;

  /** `cost` is the multiply-adds of one row. */
  constructor(
    private readonly cost: number,
    private readonly options: ResolvedOptions,
  ) {
    const unit = MAX_SHARDS * BATCH_ROWS;
    this.chunkRows = unit * Math.ceil(CHUNK_WORK / (unit * (cost + 1000)));
  }

  forForward(rows: number): number {
    return this.count(rows, MIN_FORWARD_WORK, MAX_THREADS);
  }

  /** With memory, a shard needs a whole batch of sequences, or each time step's matrix product is too thin to be fast. */
  forGradient(rows: number): number {
    const most = this.options.memory > 0 ? Math.min(MAX_SHARDS, rows / batchRows(this.options)) : MAX_SHARDS;
    return this.count(rows, MIN_GRADIENT_WORK, most);
  }

  /** A power of two, which the usual numbers of cores share evenly. */
  private count(rows: number, minWork: number, most: number): number {
    let shards = 1;
    while (2 * shards <= Math.min(most, rows / 32, (rows * this.cost) / minWork)) shards *= 2;
    return shards;
  }
}
