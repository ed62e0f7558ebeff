// A thread that does jobs, one at a time. However long the environment blocks it, the queue's thread keeps its locks.
import { Tinypool } from "tinypool";
import { messageOf, PolicygradError } from "../base/errors.js";
import type { EnvDefinition } from "../environment/contract.js";
import { fingerprintOf } from "./fingerprint.js";
import { closeResting, playEpisodes } from "./jobs/episodes.js";
import type { Job, OutcomeOf, Placement } from "./jobs/jobs.js";
import { runTrial } from "./jobs/trial.js";
import { loadEnv } from "./load-env.js";
import { installNode } from "./machine.js";

export interface Task extends Placement {
  /** Without one, the thread only loads the environment. */
  readonly job?: Job;
  /** In shared memory: a count that rises while the job leaves the thread free now and then; and 1 if it is to stop. */
  readonly pulse?: Int32Array;
}

const STOP_POLL_MILLISECONDS = 50;

installNode();
const envs = new Map<string, EnvDefinition>();
/** In shared memory: 1 once all work is to stop. */
const stop: Int32Array = Tinypool.workerData;
setInterval(() => stop[0] && closeResting(), STOP_POLL_MILLISECONDS);
// It would end this thread alone, and the pool would wait for it for ever.
process.exit = (code) => {
  throw new PolicygradError(`process.exit(${code ?? ""}) was called`);
};

export default async function perform({ job, pulse, ...placement }: Task): Promise<OutcomeOf<Job> | undefined> {
  const { source, fingerprint } = placement;
  const key = JSON.stringify(source);
  let beat: NodeJS.Timeout | undefined;
  try {
    if (!envs.has(key) && (await fingerprintOf(source)) !== fingerprint)
      throw new PolicygradError(
        "The environment's code was edited while its worker or sweep was running. Start that again.",
      );
    const env = envs.get(key) ?? (await loadEnv(source));
    envs.set(key, env);
    if (!job || !pulse) return undefined;
    pulse[0]++;
    const dropped = new AbortController();
    beat = setInterval(() => {
      pulse[0]++;
      if (pulse[1] || stop[0]) dropped.abort();
    }, STOP_POLL_MILLISECONDS);
    return await (job.kind === "trial"
      ? runTrial(job, env, placement, dropped.signal)
      : playEpisodes(job, env, dropped.signal));
  } catch (error) {
    // A bare message, since the user's error may hold what cannot be sent.
    throw new Error(messageOf(error));
  } finally {
    clearInterval(beat);
  }
}
