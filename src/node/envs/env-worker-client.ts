import { Worker } from "node:worker_threads";
import { EnvironmentError, messageOf } from "../../base/errors.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { describeTimeout, type VectorEnvSettings } from "../../environment/vector-env.js";
import { builtFile } from "../files/built-file.js";
import type { CompiledModule } from "../modules/compile.js";
import { RequestTracker } from "../process/request-tracker.js";
import { waitAtMost } from "../process/wait.js";
import type { EnvSource } from "./env-source.js";

/** What a thread needs to load an environment. */
export interface EnvOrigin {
  readonly source: EnvSource;
  /** The code that the main thread compiled, so that a later edit to the files cannot reach the worker. */
  readonly module: CompiledModule | undefined;
}

/** The `workerData` of `workers/env-worker.ts`. */
export interface EnvWorkerData extends EnvOrigin {
  /** These fields replace those of the definition that the worker loads, since a caller may have changed them. */
  readonly overrides: Pick<EnvDefinition, "name" | "observationSpace" | "actionSpace" | "maxSteps">;
  /** The numbers of its copies. */
  readonly indices: number[];
  /** A `Heartbeat`, in shared memory. */
  readonly heartbeat: Int32Array;
}

/** A worker runs either a `VectorEnv`, one round at a time, or a sampler, one batch at a time. */
export type EnvRequest =
  "open" | "advance" | "takeMetrics" | "openSampler" | "resume" | "collect" | "inFlight" | "close";
type EnvReply = { value: unknown } | { message: string; cause: Error | undefined };

/** How long a step may still take once the worker is being closed. */
const LAST_STEP_MILLISECONDS = 1000;

/** One thread, which answers one request at a time. */
export class EnvWorker {
  private readonly thread: Worker;
  private readonly tracker: RequestTracker<EnvReply>;
  private lastReply: Promise<EnvReply> | undefined;
  private readonly data: EnvWorkerData;

  constructor(
    origin: EnvOrigin,
    definition: EnvDefinition,
    settings: Pick<VectorEnvSettings, "stepTimeout" | "actionRepeat">,
    indices: number[],
  ) {
    const { name, observationSpace, actionSpace, maxSteps } = definition;
    const heartbeat = new Int32Array(new SharedArrayBuffer(8)).fill(-1);
    this.data = { ...origin, overrides: { name, observationSpace, actionSpace, maxSteps }, indices, heartbeat };
    this.thread = new Worker(builtFile("env-worker.cjs"), { workerData: this.data, execArgv: [] })
      .on("message", (reply: EnvReply) => this.tracker.resolve(reply))
      .on("error", (error) => this.fail(`its worker failed: ${messageOf(error)}`, error))
      .on("exit", (code) => this.fail(`its worker exited with code ${code}.`));
    this.tracker = new RequestTracker(
      settings.stepTimeout === "none" ? "none" : settings.stepTimeout * settings.actionRepeat,
      () => [heartbeat[0], heartbeat[1]],
      (seconds) => this.fail(`its worker is stuck: ${describeTimeout(seconds)}`),
    );
  }

  async ask<Value>(request: EnvRequest, ...args: unknown[]): Promise<Value> {
    this.lastReply = this.tracker.request(() => this.thread.postMessage([request, ...args]));
    const reply = await this.lastReply;
    if ("value" in reply) return reply.value as Value;
    throw new EnvironmentError(reply.message, { cause: reply.cause });
  }

  /** It waits for a worker that is in the middle of a round. One that stays in the same step ends without closing its copies. */
  async close(): Promise<void> {
    try {
      // A sampler stops between two rounds.
      if (!this.tracker.idle) this.thread.postMessage(["abort"]);
      const { heartbeat } = this.data;
      for (let serial: number | undefined; this.lastReply && !this.tracker.idle && serial !== heartbeat[1];) {
        serial = heartbeat[1];
        await waitAtMost(LAST_STEP_MILLISECONDS, this.lastReply);
      }
      if (this.tracker.idle) await this.ask("close");
    } finally {
      this.tracker.stopWatchdog();
      await this.thread.terminate();
    }
  }

  private fail(reason: string, cause?: unknown): void {
    const { overrides, indices, heartbeat } = this.data;
    const known = heartbeat[0] >= 0 || indices.length === 1;
    const where = known ? `copy ${Math.max(heartbeat[0], indices[0])}` : `copies ${indices[0]} to ${indices.at(-1)}`;
    this.tracker.fail(new EnvironmentError(`Environment "${overrides.name}", ${where}: ${reason}`, { cause }));
  }
}
