import { closeAfterFailure, settle } from "../../base/resources.js";
import type { EnvDefinition } from "../../environment/contract.js";
import {
  allocateStepBuffers,
  type MetricTotals,
  type StepBuffers,
  type VectorEnv,
  type VectorEnvSettings,
} from "../../environment/vector-env.js";
import { type EnvOrigin, type EnvRequest, EnvWorker } from "./env-worker-client.js";

/** A vector environment whose copies run on worker threads. Each thread has a contiguous range of the copies. */
export class WorkerVectorEnv implements VectorEnv {
  masked = false;

  private constructor(
    readonly count: number,
    readonly buffers: StepBuffers,
    private readonly workers: readonly EnvWorker[],
  ) {}

  static async open(
    origin: EnvOrigin,
    definition: EnvDefinition,
    settings: VectorEnvSettings,
  ): Promise<WorkerVectorEnv> {
    const { count, workers } = settings;
    const buffers = allocateStepBuffers(definition, count, SharedArrayBuffer);
    const all = Array.from({ length: count }, (_, index) => index);
    const started = Array.from({ length: workers }, (_, worker) => {
      const indices = all.filter((index) => Math.floor((index * workers) / count) === worker);
      return new EnvWorker(origin, definition, settings, indices);
    });
    const vectorEnv = new WorkerVectorEnv(count, buffers, started);
    [vectorEnv.masked] = await vectorEnv
      .askAll<boolean>("open", settings, buffers)
      .catch((error) => closeAfterFailure(vectorEnv, error));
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

  private askAll<Value>(request: EnvRequest, ...args: unknown[]): Promise<Value[]> {
    return Promise.all(this.workers.map((worker) => worker.ask<Value>(request, ...args)));
  }
}
