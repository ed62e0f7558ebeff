import { EnvironmentError } from "../base/errors.js";
import { closeAfterFailure, settle } from "../base/resources.js";
import { layOut } from "../spaces/layout.js";
import type { EnvDefinition } from "./contract.js";
import { EnvRunner } from "./env-runner.js";
import {
  allocateStepBuffers,
  describeTimeout,
  type MetricTotals,
  type StepBuffers,
  type VectorEnv,
  type VectorEnvSettings,
} from "./vector-env.js";

/** Some of the rows of an exchange that others share. */
export interface Share {
  readonly buffers: StepBuffers;
  readonly indices: readonly number[];
  /** Told each copy's index before its turn, and −1 after the last. */
  readonly onTurn?: (index: number) => void;
}

type Watcher = (batch: LocalVectorEnv) => Share["onTurn"];

let watcher: Watcher | undefined;

/** From now on, each new batch that is not a worker's share reports its turns to the function that `watch` returns. */
export function watchLocalVectorEnvs(watch: Watcher): void {
  watcher = watch;
}

/** Copies that run on this thread. Those that return promises wait side by side. */
export class LocalVectorEnv implements VectorEnv {
  readonly count: number;
  readonly buffers: StepBuffers;
  private readonly copies: EnvRunner[];
  private readonly onTurn: Share["onTurn"];
  private timer: ReturnType<typeof setTimeout> | undefined;

  private constructor(
    definition: EnvDefinition,
    readonly settings: VectorEnvSettings,
    share: Share | undefined,
  ) {
    const { count, actionRepeat } = settings;
    const layouts = layOut(definition);
    const indices = share?.indices ?? Array.from({ length: count }, (_, index) => index);
    this.count = count;
    this.buffers = share?.buffers ?? allocateStepBuffers(definition, count);
    this.onTurn = share ? share.onTurn : watcher?.(this);
    this.copies = indices.map((index) => new EnvRunner(definition, layouts, this.buffers, actionRepeat, index));
  }

  static async open(definition: EnvDefinition, settings: VectorEnvSettings, share?: Share): Promise<LocalVectorEnv> {
    const batch = new LocalVectorEnv(definition, settings, share);
    const created = settle(batch.copies.map((copy) => copy.create(settings.seed, settings.firstIndex)));
    await batch.inTime(created, 1).catch((error) => closeAfterFailure(batch, error));
    return batch;
  }

  get masked(): boolean {
    return this.copies[0].masked;
  }

  /** The copy whose turn it is or, between turns, the first whose promise is pending. */
  busyCopy(turn = -1): EnvRunner | undefined {
    return turn < 0 ? this.copies.find((copy) => copy.waiting) : this.copies[turn];
  }

  advance(): Promise<unknown> | undefined {
    let pending: Promise<void>[] | undefined;
    try {
      for (const copy of this.copies) {
        this.onTurn?.(copy.index);
        const promise = copy.advance();
        if (!promise) continue;
        pending ??= [];
        pending.push(promise);
      }
    } catch (error) {
      // The copies that are already under way may fail too, and that must not go unhandled.
      return Promise.all([Promise.reject(error), ...(pending ?? [])]);
    } finally {
      this.onTurn?.(-1);
    }
    return pending && this.inTime(Promise.all(pending), this.settings.actionRepeat);
  }

  async takeMetrics(): Promise<MetricTotals[]> {
    return this.copies.map((copy) => copy.takeMetrics());
  }

  async close(): Promise<void> {
    clearTimeout(this.timer);
    const closing = settle(this.copies.map((copy) => copy.close()));
    if (!this.busyCopy()) return this.inTime(closing, 1);
    // A copy that is stuck may be stuck in closing too, and the run has already failed or been stopped.
    await Promise.race([closing, new Promise((resolve) => setTimeout(resolve, 200))]);
  }

  private inTime<Result>(work: Promise<Result>, calls: number): Promise<Result> {
    const { stepTimeout } = this.settings;
    if (stepTimeout === "none") return work;
    return new Promise((resolve, reject) => {
      const expire = (): void => {
        const stuck = this.busyCopy() ?? this.copies[0];
        reject(stuck.failure(new EnvironmentError(describeTimeout(stepTimeout))));
      };
      const timer = setTimeout(expire, Math.min(1000 * stepTimeout * calls, 2 ** 31 - 1));
      this.timer = timer;
      work.finally(() => clearTimeout(timer)).then(resolve, reject);
    });
  }
}
