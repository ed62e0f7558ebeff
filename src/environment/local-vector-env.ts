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

/** The copies that one worker runs, and the buffers that it shares with the other workers. */
export interface EnvSlice {
  readonly buffers: StepBuffers;
  readonly indices: readonly number[];
  /** Called with each copy's index before that copy runs, and with −1 after the last. */
  readonly onActiveCopy?: (index: number) => void;
}

type Watcher = (vectorEnv: LocalVectorEnv) => EnvSlice["onActiveCopy"];

let watcher: Watcher | undefined;

/** Registers a watchdog hook. Each later `LocalVectorEnv` outside a worker calls `watch` to get its `onActiveCopy`. */
export function watchLocalVectorEnvs(watch: Watcher): void {
  watcher = watch;
}

/** Runs copies on the current thread. Copies that return promises are awaited concurrently. */
export class LocalVectorEnv implements VectorEnv {
  readonly count: number;
  readonly buffers: StepBuffers;
  private readonly copies: EnvRunner[];
  private readonly onActiveCopy: EnvSlice["onActiveCopy"];
  private closed = false;
  private timer: ReturnType<typeof setTimeout> | undefined;

  private constructor(
    definition: EnvDefinition,
    readonly settings: VectorEnvSettings,
    slice: EnvSlice | undefined,
  ) {
    const { count, actionRepeat, firstCopy } = settings;
    const layouts = layOut(definition);
    const indices = slice?.indices ?? Array.from({ length: count }, (_, index) => index);
    this.count = count;
    this.buffers = slice?.buffers ?? allocateStepBuffers(definition, count);
    this.onActiveCopy = slice ? slice.onActiveCopy : watcher?.(this);
    this.copies = indices.map(
      (index) => new EnvRunner(definition, layouts, this.buffers, actionRepeat, index, firstCopy + index),
    );
  }

  static async open(definition: EnvDefinition, settings: VectorEnvSettings, slice?: EnvSlice): Promise<LocalVectorEnv> {
    const vectorEnv = new LocalVectorEnv(definition, settings, slice);
    const created = settle(vectorEnv.copies.map((copy) => copy.create(settings.seed, settings.firstIndex)));
    await vectorEnv.withTimeout(created, 1).catch((error) => closeAfterFailure(vectorEnv, error));
    return vectorEnv;
  }

  get masked(): boolean {
    return this.copies[0].masked;
  }

  /** The copy at position `active` or, if that is −1, the first copy whose promise is pending. */
  busyCopy(active = -1): EnvRunner | undefined {
    return active < 0 ? this.copies.find((copy) => copy.waiting) : this.copies[active];
  }

  advance(): Promise<unknown> | undefined {
    let pending: Promise<void>[] | undefined;
    try {
      for (const copy of this.copies) {
        this.onActiveCopy?.(copy.index);
        const promise = copy.advance();
        if (!promise) continue;
        pending ??= [];
        pending.push(promise);
      }
    } catch (error) {
      // Promises from earlier copies may also reject, and those rejections must be handled.
      return Promise.all([Promise.reject(error), ...(pending ?? [])]);
    } finally {
      this.onActiveCopy?.(-1);
    }
    return pending && this.withTimeout(Promise.all(pending), this.settings.actionRepeat);
  }

  async takeMetrics(): Promise<MetricTotals[]> {
    return this.copies.map((copy) => copy.takeMetrics());
  }

  async close(): Promise<void> {
    if (this.closed) return;
    this.closed = true;
    clearTimeout(this.timer);
    const closing = settle(this.copies.map((copy) => copy.close()));
    if (!this.busyCopy()) return this.withTimeout(closing, 1);
    // A copy that hangs may also hang in `close`. The run has already failed or been stopped, so wait only briefly.
    await Promise.race([closing, new Promise((resolve) => setTimeout(resolve, 200))]);
  }

  private withTimeout<Result>(work: Promise<Result>, calls: number): Promise<Result> {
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
