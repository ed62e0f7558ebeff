import { Worker } from "node:worker_threads";
import { EnvironmentError, messageOf } from "../../base/errors.js";
import { closeAfterFailure, settle } from "../../base/resources.js";
import type { EnvDefinition } from "../../environment/contract.js";
import {
  allocateStepBuffers,
  describeTimeout,
  type MetricTotals,
  type StepBuffers,
  type VectorEnv,
  type VectorEnvSettings,
} from "../../environment/vector-env.js";
import { builtFile } from "../files/built-file.js";
import type { CompiledModule } from "../modules/compile.js";
import { RequestTracker } from "../process/request-tracker.js";
import { waitAtMost } from "../process/wait.js";
import type { EnvSource } from "./env-source.js";

/** The `workerData` of `workers/env-worker.ts`. */
export interface EnvWorkerData {
  readonly source: EnvSource;
  /** The code that the main thread compiled, so that a later edit to the files cannot reach the worker. */
  readonly module: CompiledModule | undefined;
  /** These fields replace those of the definition that the worker loads, since a caller may have changed them. */
  readonly overrides: Pick<EnvDefinition, "name" | "observationSpace" | "actionSpace">;
  readonly settings: VectorEnvSettings;
  readonly buffers: StepBuffers;
  readonly indices: number[];
  /** A `Heartbeat`, in shared memory. */
  readonly heartbeat: Int32Array;
}

export type EnvRequest = "open" | "advance" | "takeMetrics" | "close";
type EnvReply = { value: unknown } | { message: string; cause: Error | undefined };

/** A vector environment whose copies run on worker threads. Each thread has a contiguous range of the copies. */
export class WorkerVectorEnv implements VectorEnv {
  masked = false;

  private constructor(
    readonly count: number,
    readonly buffers: StepBuffers,
    private readonly workers: readonly EnvWorker[],
  ) {}

  static async open(
    origin: Pick<EnvWorkerData, "source" | "module">,
    definition: EnvDefinition,
    settings: VectorEnvSettings,
  ): Promise<WorkerVectorEnv> {
    const { name, observationSpace, actionSpace } = definition;
    const overrides = { name, observationSpace, actionSpace };
    const { count, workers } = settings;
    const buffers = allocateStepBuffers(definition, count, SharedArrayBuffer);
    const all = Array.from({ length: count }, (_, index) => index);
    const started = Array.from({ length: workers }, (_, worker) => {
      const indices = all.filter((index) => Math.floor((index * workers) / count) === worker);
      const heartbeat = new Int32Array(new SharedArrayBuffer(8)).fill(-1);
      return new EnvWorker({ ...origin, overrides, settings, buffers, indices, heartbeat });
    });
    const vectorEnv = new WorkerVectorEnv(count, buffers, started);
    [vectorEnv.masked] = await vectorEnv.askAll<boolean>("open").catch((error) => closeAfterFailure(vectorEnv, error));
    return vectorEnv;
  }

  advance(): Promise<unknown> {
    return this.askAll("advance");
  }

  async takeMetrics(): Promise<MetricTotals[]> {
    return (await this.askAll<MetricTotals[]>("takeMetrics")).flat();
  }

  close(): Promise<void> {
    return settle(this.workers.map((worker) => worker.close()));
  }

  private askAll<Value>(request: EnvRequest): Promise<Value[]> {
    return Promise.all(this.workers.map((worker) => worker.ask<Value>(request)));
  }
}

/** One thread, which answers one request at a time. */
class EnvWorker {
  private readonly thread: Worker;
  private readonly tracker: RequestTracker<EnvReply>;
  private lastReply: Promise<EnvReply> | undefined;

  constructor(private readonly data: EnvWorkerData) {
    const { settings, heartbeat } = data;
    this.thread = new Worker(builtFile("env-worker.cjs"), { workerData: data, execArgv: [] })
      .on("message", (reply: EnvReply) => this.tracker.resolve(reply))
      .on("error", (error) => this.fail(`its worker failed: ${messageOf(error)}`, error))
      .on("exit", (code) => this.fail(`its worker exited with code ${code}.`));
    this.tracker = new RequestTracker(
      settings.stepTimeout === "none" ? "none" : settings.stepTimeout * settings.actionRepeat,
      () => [heartbeat[0], heartbeat[1]],
      (seconds) => this.fail(`its worker is stuck: ${describeTimeout(seconds)}`),
    );
  }

  async ask<Value>(request: EnvRequest): Promise<Value> {
    this.lastReply = this.tracker.request(() => this.thread.postMessage(request));
    const reply = await this.lastReply;
    if ("value" in reply) return reply.value as Value;
    throw new EnvironmentError(reply.message, { cause: reply.cause });
  }

  /** A worker that is in the middle of a step has 200 ms to finish. Otherwise it ends without closing its copies. */
  async close(): Promise<void> {
    try {
      if (this.lastReply) await waitAtMost(200, this.lastReply);
      if (this.tracker.idle) await this.ask("close");
    } finally {
      this.tracker.stopWatchdog();
      await this.thread.terminate();
    }
  }

  private fail(reason: string, cause?: Error): void {
    const { overrides, indices, heartbeat } = this.data;
    const known = heartbeat[0] >= 0 || indices.length === 1;
    const where = known ? `copy ${Math.max(heartbeat[0], indices[0])}` : `copies ${indices[0]} to ${indices.at(-1)}`;
    this.tracker.fail(new EnvironmentError(`Environment "${overrides.name}", ${where}: ${reason}`, { cause }));
  }
}
