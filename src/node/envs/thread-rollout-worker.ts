import { closeAfterFailure } from "../../base/resources.js";
import type { EnvDefinition } from "../../environment/contract.js";
import type { RolloutWorker, RolloutWorkerSettings } from "../../training/rollout-worker.js";
import { type EnvOrigin, EnvWorker } from "./env-worker-client.js";

/** Starts a thread that loads the environment, and has a sampler of its own. */
export async function openRolloutWorker(
  origin: EnvOrigin,
  definition: EnvDefinition,
  settings: RolloutWorkerSettings,
): Promise<RolloutWorker> {
  const { options, partition } = settings;
  const indices = Array.from({ length: options.envs }, (_, index) => partition.first + index);
  const worker = new EnvWorker(origin, definition, options, indices);
  await worker.ask("openSampler", settings).catch((error) => closeAfterFailure(worker, error));
  return {
    resume: (...args) => worker.ask("resume", ...args),
    collect: (...args) => worker.ask("collect", ...args),
    inFlight: () => worker.ask("inFlight"),
    close: () => worker.close(),
  };
}
