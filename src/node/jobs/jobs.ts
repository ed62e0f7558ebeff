// The jobs that a sweep or a queue worker runs on a thread. Bytes are in base64, because a queue holds JSON.
import type { Options, ResolvedOptions } from "../../options/options.js";
import type { EnvSource } from "../envs/env-source.js";

interface JobBase {
  /** The job fails if its environment blocks the thread for this many seconds. */
  readonly timeout: number | "none";
}

/** Train one candidate on one seed, and score it. */
export interface TrialJob extends JobBase {
  readonly kind: "trial";
  readonly options: Options;
  readonly episodes: number;
  readonly greedy: boolean;
  /** The opponent for scoring. A competitive policy needs one, since every policy scores the same against itself. */
  readonly opponent?: "random";
}

export interface TrialOutcome {
  readonly score: number;
  /** The run folder's files, if the trial was trained in a temporary folder. */
  readonly files?: Readonly<Record<string, string>>;
}

/** Play some of a run's episodes with one version of its policy. */
export interface EpisodesJob extends JobBase {
  readonly kind: "episodes";
  /** The id of the training run, which all its jobs share. */
  readonly run: string;
  readonly snapshot: string;
  /** "random", or a policy's file. */
  readonly opponent?: string;
  readonly first: number;
  readonly count: number;
}

export interface EpisodesOutcome {
  readonly batch: string;
  readonly milliseconds: number;
}

export type Job = TrialJob | EpisodesJob;
export type OutcomeOf<Given extends Job> = Given extends TrialJob ? TrialOutcome : EpisodesOutcome;

/** What a thread needs besides the job. Only the fingerprint and the environment's options may come from a queue. */
export interface JobContext {
  readonly source: EnvSource;
  /** The expected fingerprint of `source`. The job fails with `OTHER_VERSION` if the actual one differs. */
  readonly fingerprint: string;
  /** The run folder in which a trial starts or resumes. */
  readonly folder?: string;
}

export const OTHER_VERSION =
  "The environment is not the one that the command started with: it was edited meanwhile, or the worker has other " +
  "code or data. Start the command and any workers again on the same files.";

/** A job's timeout. The heartbeat runs only between vector steps, in which each copy takes `actionRepeat` steps. */
export function timeoutOf({ stepTimeout, actionRepeat }: ResolvedOptions, copies: number): JobBase["timeout"] {
  return stepTimeout === "none" ? "none" : Math.max(1, stepTimeout * actionRepeat * copies);
}
