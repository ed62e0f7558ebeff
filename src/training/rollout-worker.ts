// Collecting on several threads. Each thread has some of a run's copies, and plays a whole batch with them by itself.
import type { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { traceRandomPlay } from "../evaluation/probes.js";
import type { ResolvedOptions } from "../options/options.js";
import type { PolicyData } from "../policy/spec.js";
import type { Partition } from "../rollout/collector.js";
import type { InFlight } from "../rollout/in-flight.js";
import type { Checkpoint } from "./checkpoint.js";
import type { SampleBatch } from "./sample-batch.js";

/** All that another sampler needs to play as this one would. `arrays` may leave out a league that has not changed. */
export type Snapshot = Pick<Checkpoint, "policy" | "arrays">;

/** What a worker's sampler is opened with. `options.envs` is the number of its own copies. */
export interface RolloutWorkerSettings {
  readonly options: ResolvedOptions;
  readonly partition: Partition;
  readonly opponent: PolicyData | "random" | undefined;
  /** What `traceOnThisThread` gave on the main thread. A worker that gets another result refuses to start. */
  readonly trace: string;
}

/** A sampler on another thread. */
export interface RolloutWorker {
  /** Replays the episodes of a checkpoint. */
  resume(snapshot: Snapshot, episodes: readonly InFlight[]): Promise<unknown>;
  collect(snapshot: Snapshot, firstEpisode: number, episodes: number): Promise<SampleBatch>;
  inFlight(): Promise<InFlight[]>;
  close(): Promise<void>;
}

type Factory = (definition: EnvDefinition, settings: RolloutWorkerSettings) => Promise<RolloutWorker>;

/** For each environment that another thread can load. As in `open-vector-env.ts`, the key is the definition's `create`. */
export const rolloutWorkerFactories = new WeakMap<EnvDefinition["create"], Factory>();

const TRACE_STEPS = 16;

/** Each thread loads the module for itself. This shows whether two got the same game, which a level drawn at random as it loads is not. */
export async function traceOnThisThread(
  env: EnvDefinition,
  { options: { actionRepeat, stepTimeout }, partition }: Pick<RolloutWorkerSettings, "options" | "partition">,
): Promise<string> {
  return `${await traceRandomPlay(env, TRACE_STEPS, { actionRepeat, stepTimeout, firstIndex: partition.first })}`;
}

/** Starts a worker for each of the settings. If one fails to start, or the run is stopped, it closes them all and throws. */
export async function openRolloutWorkers(
  env: EnvDefinition,
  settings: readonly Omit<RolloutWorkerSettings, "trace">[],
  yielder: Yielder,
): Promise<RolloutWorker[]> {
  const open = rolloutWorkerFactories.get(env.create) as Factory;
  const traces: string[] = [];
  for (const one of settings) traces.push(await traceOnThisThread(env, one));
  const opening = settings.map((one, index) => open(env, { ...one, trace: traces[index] }));
  try {
    return await yielder.waitFor(Promise.all(opening));
  } catch (error) {
    await yielder.waitFor(Promise.allSettled(opening.map(async (worker) => (await worker).close())));
    throw error;
  }
}

// All in milliseconds.
/** About what collecting one step costs, besides the environment. */
const STEP_OVERHEAD = 0.001;
/** Even a trivial environment can take this long for a step, before the engine has compiled it. */
const COLD_STEP = 0.015;
/** Threads help only if collecting takes at least this long, for a batch and for the whole run. */
const MIN_BATCH = 4;
const MIN_RUN = 1500;
/** The environment is timed for this many rounds, or for as many as fit in this time. */
const [TIMED_ROUNDS, TIMED_TIME] = [12, 40];

/**
 * Judges from a run's first rounds whether more threads would collect faster. Call the result after each round, with the
 * time that one copy's step took. It returns undefined until it can tell.
 */
export function judgeParallelGain(batchSteps: number, runSteps: number): (stepTime: number) => boolean | undefined {
  const started = performance.now();
  const times: number[] = [];
  return (stepTime) => {
    times.push(stepTime);
    if (times.length < (performance.now() - started < TIMED_TIME ? TIMED_ROUNDS : 3)) return undefined;
    const median = times.sort((one, other) => one - other)[times.length >> 1];
    const perStep = STEP_OVERHEAD + (median > COLD_STEP ? median / 2 : 0);
    return perStep * batchSteps >= MIN_BATCH && perStep * runSteps >= MIN_RUN;
  };
}
