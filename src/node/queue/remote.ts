// Collecting a run's episodes over a queue.
import { EnvironmentError, UsageError } from "../../base/errors.js";
import { thenClose } from "../../base/resources.js";
import type { RemoteCollector } from "../../training/sampler.js";
import type { RunConfig } from "../../training/train.js";
import type { EnvSource } from "../envs/env-source.js";
import { timeoutOf } from "../jobs/jobs.js";

export interface QueueRequest {
  /** The URL of a Valkey or Redis server, whose workers are to play the episodes. It is never stored. */
  queue?: string;
  /** Called with each notice for the user, such as that there is no worker. The default is `console.warn`. */
  onNotice?: (message: string) => void;
}

/** The target duration of a job: long enough to outweigh its round trip, and short enough to balance the load. */
const JOB_MILLISECONDS = 20;

/** Calls `work` with the config. If there is a queue, the config gains a `remote` collector that uses it. */
export async function withQueue<Result>(
  config: RunConfig,
  source: EnvSource | undefined,
  { queue, onNotice = console.warn }: QueueRequest,
  work: (config: RunConfig) => Promise<Result>,
): Promise<Result> {
  if (queue === undefined) return work(config);
  if (!source)
    throw new UsageError("Option queue needs env as a file or a name, so that workers can be started on the same.");
  if (!config.options.episodesPerUpdate)
    throw new UsageError(
      "Option queue needs batches of whole episodes. Give episodesPerUpdate, as in --episodes-per-update 64.",
    );
  if (typeof config.opponent === "function")
    throw new UsageError("A job never carries code, so over a queue the opponent must be a policy or random.");
  const opponent = typeof config.opponent === "object" ? config.opponent.toBytes().toBase64() : config.opponent;
  const { Dispatcher, JobError } = await import("./dispatcher.js");
  const run = crypto.randomUUID();
  const dispatcher = await Dispatcher.open(queue, { owner: run, source, envName: config.env.name, onNotice });
  const timeout = timeoutOf(config.options, 1);
  let episodesPerJob = 1;

  const remote: RemoteCollector = async (bytes, first, total, yielder) => {
    const snapshot = bytes.toBase64();
    const jobs = Array.from({ length: Math.ceil(total / episodesPerJob) }, (_, index) => {
      const before = index * episodesPerJob;
      const range = { first: first + before, count: Math.min(episodesPerJob, total - before) };
      return dispatcher.run(`${range.first}`, { kind: "episodes", run, snapshot, opponent, timeout, ...range });
    });
    const outcomes = await yielder.waitFor(Promise.all(jobs)).catch((error) => {
      throw error instanceof JobError
        ? new EnvironmentError(`On a worker: ${error.message}`, { cause: error.cause })
        : error;
    });
    const spent = outcomes.reduce((sum, { milliseconds }) => sum + milliseconds, 0);
    episodesPerJob = Math.max(1, Math.min(Math.floor((JOB_MILLISECONDS * total) / spent), total));
    return outcomes.map(({ batch }) => Uint8Array.fromBase64(batch));
  };
  return thenClose(dispatcher, () => work({ ...config, remote }));
}
