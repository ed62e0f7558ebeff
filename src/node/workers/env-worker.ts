// A worker thread that runs some of the copies of an environment. `envs/env-worker-client.ts` is its other end.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf, PolicygradError } from "../../base/errors.js";
import { Yielder } from "../../base/yielder.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { LocalVectorEnv, watchLocalVectorEnvs } from "../../environment/local-vector-env.js";
import type { StepBuffers, VectorEnvSettings } from "../../environment/vector-env.js";
import type { InFlight } from "../../rollout/in-flight.js";
import type { RolloutWorkerSettings, Snapshot } from "../../training/rollout-worker.js";
import { sampleBatchOf } from "../../training/sample-batch.js";
import type { Trainer } from "../../training/trainer.js";
import type { EnvRequest, EnvWorkerData } from "../envs/env-worker-client.js";
import { loadEnv } from "../envs/load-env.js";
import { provideOwnPackage } from "../modules/own-package.js";

provideOwnPackage(() => import("../index.js"));

const { source, module: compiled, overrides, indices, heartbeat } = workerData as EnvWorkerData;
const port = parentPort as MessagePort;
const stop = new AbortController();
const yielder = new Yielder(stop.signal);
let vectorEnv: LocalVectorEnv;
let trainer: Trainer;

async function loadDefinition(): Promise<EnvDefinition> {
  return { ...(await loadEnv(source, compiled)), ...overrides };
}

function onActiveCopy(copy: number): void {
  heartbeat[0] = copy;
  heartbeat[1]++;
}

const handlers: Record<EnvRequest, (...args: never[]) => unknown> = {
  // With the option `workers`, data goes through shared memory, and a message starts each round.
  async open(settings: VectorEnvSettings, buffers: StepBuffers): Promise<boolean> {
    vectorEnv = await LocalVectorEnv.open(await loadDefinition(), settings, { buffers, indices, onActiveCopy });
    return vectorEnv.masked;
  },
  advance: async () => void (await vectorEnv.advance()),
  takeMetrics: () => vectorEnv.takeMetrics(),

  // A rollout worker uses a trainer's sampler, and never its update.
  async openSampler({ opponent, trace, ...settings }: RolloutWorkerSettings): Promise<void> {
    (await import("../platform/install.js")).installNode();
    const [{ Trainer }, { traceOnThisThread }, { Policy }] = [
      await import("../../training/trainer.js"),
      await import("../../training/rollout-worker.js"),
      await import("../../policy/policy.js"),
    ];
    watchLocalVectorEnvs(() => (index) => onActiveCopy(indices[index] ?? -1));
    const env = await loadDefinition();
    if ((await traceOnThisThread(env, settings)) !== trace)
      throw new PolicygradError("With the same seed and actions, it plays differently on another thread.");
    trainer = await Trainer.open({
      ...settings,
      env,
      opponent: typeof opponent === "object" ? Policy.from(opponent) : opponent,
    });
  },
  resume(snapshot: Snapshot, episodes: InFlight[]): Promise<number> {
    trainer.sampler.loadSnapshot(snapshot);
    return trainer.sampler.collector.resume(episodes, yielder);
  },
  async collect(snapshot: Snapshot, first: number, count: number): Promise<unknown> {
    trainer.sampler.loadSnapshot(snapshot);
    return sampleBatchOf(trainer.roles[0].rollout, await trainer.sampler.collectLocally(first, count, yielder));
  },
  inFlight: () => trainer.sampler.inFlight(),

  close: () => (trainer ?? vectorEnv)?.close(),
};

port.on("message", async ([request, ...args]: [EnvRequest | "abort", ...never[]]) => {
  if (request === "abort") return stop.abort();
  try {
    port.postMessage({ value: await handlers[request](...args) });
  } catch (error) {
    const cause = error instanceof PolicygradError ? error.cause : error;
    // Only the message and the stack are sent, since the user's error may hold values that cannot be cloned.
    const clone = cause instanceof Error ? Object.assign(new Error(cause.message), { stack: cause.stack }) : undefined;
    port.postMessage({ message: messageOf(error), cause: clone });
  }
});
