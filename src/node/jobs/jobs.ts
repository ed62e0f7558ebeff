// The work that is done on a thread of its own, for a sweep or for a queue. Bytes are in base64, as a queue holds JSON.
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
  /** Whom it is scored against. Against itself, every competitive policy scores the same. */
  readonly opponent?: "random";
}

export interface TrialOutcome {
  readonly score: number;
  /** The run folder's files, if it was not trained in place. */
  readonly files?: Readonly<Record<string, string>>;
}

/** Play some of a run's episodes with one version of its policy. */
export interface EpisodesJob extends JobBase {
  readonly kind: "episodes";
  /** The same for all the jobs of one learner. */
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

/** What a thread is told besides the job. Only the fingerprint and the environment's options may come from a queue. */
export interface JobContext {
  readonly source: EnvSource;
  /** What the source's must be. The job fails with `OTHER_VERSION` if it is not. */
  readonly fingerprint: string;
  /** A trial's run folder, to start or to go on with. */
  readonly folder?: string;
}

export const OTHER_VERSION =
  "The environment is not the one that the command started with: it was edited meanwhile, or the worker has other " +
  "code or data. Start the command and any workers again on the same files.";

export const toBase64 = (bytes: Uint8Array): string => Buffer.from(bytes).toString("base64");
export const fromBase64 = (text: string): Uint8Array => Buffer.from(text, "base64");

/** A thread is free only between rounds, and in a round each copy may hold its action for several steps. */
export function timeoutOf({ stepTimeout, actionRepeat }: ResolvedOptions, copies: number): JobBase["timeout"] {
  return stepTimeout === "none" ? "none" : Math.max(1, stepTimeout * actionRepeat * copies);
}
