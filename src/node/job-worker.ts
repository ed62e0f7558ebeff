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
  /** In shared memory: it rises for as long as the job leaves the thread free now and then. */
  readonly pulse?: Int32Array;
}

const STOP_POLL_MILLISECONDS = 50;

installNode();
const envs = new Map<string, EnvDefinition>();
const stopping = new AbortController();
/** In shared memory: 1 once all work is to stop. */
const stop: Int32Array = Tinypool.workerData;
setInterval(() => Atomics.load(stop, 0) && stopping.abort(), STOP_POLL_MILLISECONDS);
stopping.signal.onabort = closeResting;

export default async function perform({ job, pulse, ...placement }: Task): Promise<OutcomeOf<Job> | undefined> {
  const { source, fingerprint } = placement;
  const key = JSON.stringify(source);
  let beat: NodeJS.Timeout | undefined;
  try {
    if (!envs.has(key) && (await fingerprintOf(source.env)) !== fingerprint)
      throw new PolicygradError("The environment's code has changed since this command was started. Start it again.");
    const env = envs.get(key) ?? (await loadEnv(source));
    envs.set(key, env);
    if (!job || !pulse) return undefined;
    pulse[0]++;
    beat = setInterval(() => pulse[0]++, STOP_POLL_MILLISECONDS);
    return await (job.kind === "trial"
      ? runTrial(job, env, placement, stopping.signal)
      : playEpisodes(job, env, stopping.signal));
  } catch (error) {
    // A bare message, since the user's error may hold what cannot be sent.
    throw new Error(messageOf(error));
  } finally {
    clearInterval(beat);
  }
}
