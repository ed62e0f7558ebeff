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
import { builtFile } from "../files/files.js";
import { watchHeartbeat } from "../process/watchdog.js";
import type { Assignment, Reply, Request } from "./env-worker.js";

/** Copies that run on worker threads, a run of them to each. */
export class WorkerVectorEnv implements VectorEnv {
  masked = false;

  private constructor(
    readonly count: number,
    readonly buffers: StepBuffers,
    private readonly workers: readonly EnvWorker[],
  ) {}

  static async open(
    origin: Pick<Assignment, "source" | "module">,
    definition: EnvDefinition,
    settings: VectorEnvSettings,
  ): Promise<WorkerVectorEnv> {
    const { name, observationSpace, actionSpace } = definition;
    const { count, workers } = settings;
    const buffers = allocateStepBuffers(definition, count, SharedArrayBuffer);
    const all = Array.from({ length: count }, (_, index) => index);
    const started = Array.from({ length: workers }, (_, worker) => {
      const indices = all.filter((index) => Math.floor((index * workers) / count) === worker);
      const turn = new Int32Array(new SharedArrayBuffer(8)).fill(-1);
      return new EnvWorker({
        ...origin,
        identity: { name, observationSpace, actionSpace },
        settings,
        buffers,
        indices,
        turn,
      });
    });
    const copies = new WorkerVectorEnv(count, buffers, started);
    [copies.masked] = await copies.askAll<boolean>("open").catch((error) => closeAfterFailure(copies, error));
    return copies;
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

  private askAll<Value>(request: Request): Promise<Value[]> {
    return Promise.all(this.workers.map((worker) => worker.ask<Value>(request)));
  }
}

/** One thread, which answers one request at a time. */
class EnvWorker {
  private readonly thread: Worker;
  private readonly stopWatching: () => void;
  private asked: { resolve(value: unknown): void; reject(error: Error): void } | undefined;
  private answered: Promise<unknown> = Promise.resolve();
  private failure: EnvironmentError | undefined;

  constructor(private readonly assignment: Assignment) {
    const { settings, turn } = assignment;
    this.thread = new Worker(builtFile("env-worker.cjs"), { workerData: assignment, execArgv: [] });
    this.thread.on("message", (reply: Reply) => {
      const { asked } = this;
      this.asked = undefined;
      if ("value" in reply) asked?.resolve(reply.value);
      else asked?.reject(new EnvironmentError(reply.message, { cause: reply.cause }));
    });
    this.thread.on("error", (error) => this.fail(`its worker failed: ${messageOf(error)}`, error));
    this.thread.on("exit", (code) => this.fail(`its worker exited with code ${code}.`));
    this.stopWatching = watchHeartbeat(
      settings.stepTimeout === "none" ? "none" : settings.stepTimeout * settings.actionRepeat,
      () => [turn[0], turn[1]],
      (seconds) => this.fail(`its worker is stuck: ${describeTimeout(seconds)}`),
    );
  }

  ask<Value>(request: Request): Promise<Value> {
    const answer = new Promise<Value>((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.asked = { resolve: resolve as (value: unknown) => void, reject };
      this.thread.postMessage(request);
    });
    this.answered = answer;
    return answer;
  }

  /** A worker that is in mid-step gets a moment to finish, and is then ended without closing its copies. */
  async close(): Promise<void> {
    try {
      if (this.asked)
        await Promise.race([this.answered.catch(() => {}), new Promise((resolve) => setTimeout(resolve, 200))]);
      if (!this.asked && !this.failure) await this.ask("close");
    } finally {
      this.stopWatching();
      await this.thread.terminate();
    }
  }

  private fail(what: string, cause?: Error): void {
    const { identity, indices, turn } = this.assignment;
    const known = turn[0] >= 0 || indices.length === 1;
    const who = known ? `copy ${Math.max(turn[0], indices[0])}` : `copies ${indices[0]} to ${indices.at(-1)}`;
    this.failure ??= new EnvironmentError(`Environment "${identity.name}", ${who}: ${what}`, { cause });
    this.asked?.reject(this.failure);
    this.asked = undefined;
  }
}
