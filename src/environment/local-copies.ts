import { layOut } from "../spaces/layout.js";
import type { EnvDefinition } from "./contract.js";
import { allocateExchange, type Copies, type Exchange, type MetricTotals } from "./copies.js";
import { Copy } from "./copy.js";

/** Copies that run on this thread. Those that return promises wait side by side. */
export class LocalCopies implements Copies {
  readonly exchange: Exchange;
  private readonly copies: Copy[];
  private readonly metrics: MetricTotals = new Map();

  private constructor(
    definition: EnvDefinition,
    readonly count: number,
  ) {
    const layouts = layOut(definition);
    this.exchange = allocateExchange(layouts, count);
    this.copies = Array.from(
      { length: count },
      (_, index) => new Copy(definition, layouts, this.exchange, this.metrics, index),
    );
  }

  static async open(definition: EnvDefinition, count: number, seed: number): Promise<LocalCopies> {
    const batch = new LocalCopies(definition, count);
    await settle(batch.copies.map((copy) => copy.create(seed))).catch((error) => closeAfterFailure(batch, error));
    return batch;
  }

  get masked(): boolean {
    return this.copies[0].masked;
  }

  advance(): Promise<unknown> | undefined {
    let pending: Promise<void>[] | undefined;
    try {
      for (const copy of this.copies) {
        const promise = copy.advance();
        if (!promise) continue;
        pending ??= [];
        pending.push(promise);
      }
    } catch (error) {
      // The copies that are already under way may fail too, and that must not go unhandled.
      return Promise.all([Promise.reject(error), ...(pending ?? [])]);
    }
    return pending && Promise.all(pending);
  }

  async takeMetrics(): Promise<MetricTotals> {
    const taken = new Map(this.metrics);
    this.metrics.clear();
    return taken;
  }

  close(): Promise<void> {
    return settle(this.copies.map((copy) => copy.close()));
  }
}

/** Closes what is open, and throws the first failure rather than any that closing adds. */
export async function closeAfterFailure(open: { close(): Promise<void> }, error: unknown): Promise<never> {
  await open.close().catch(() => {});
  throw error;
}

/** Does the work, and closes what is open whether or not it succeeds. */
export async function thenClose<Result>(
  open: { close(): Promise<void> },
  work: () => Promise<Result>,
): Promise<Result> {
  const result = await work().catch((error) => closeAfterFailure(open, error));
  await open.close();
  return result;
}

/** Waits for all, even after one has failed, so that none is left half done. */
async function settle(promises: Promise<void>[]): Promise<void> {
  await Promise.allSettled(promises);
  await Promise.all(promises);
}
