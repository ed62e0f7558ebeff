// The keys and formats that the dispatcher and the workers share.
import { readFileSync } from "node:fs";
import { messageOf } from "../../base/errors.js";
import type { EnvSource } from "../envs/env-source.js";
import { digest, fingerprintOf } from "../envs/fingerprint.js";
import { builtFile } from "../files/built-file.js";
import type { Job } from "../jobs/jobs.js";

type EnvOptions = EnvSource["envOptions"];

/** The data of one BullMQ job. */
export interface JobData {
  readonly job: Job;
  /** The id of the run or sweep that submitted the job. */
  readonly owner: string;
  readonly envOptions: EnvOptions;
  /** The fingerprint of the owner's environment with `envOptions`. A worker with another one requeues the job. */
  readonly fingerprint: string;
}

/** The prefix of every key. The braces put all keys in one slot of a cluster, which BullMQ's scripts need. */
export const PREFIX = "policygrad:{jobs}";
/** A result that is not collected expires after this many seconds. */
export const RESULT_TTL_SECONDS = 3600;
/** An owner that has not renewed its key for this many seconds counts as dead. */
export const OWNER_TTL_SECONDS = 30;
/** The error of a job whose owner's key has expired. If the owner reconnects, it submits the job again. */
export const ABANDONED = "Nobody is waiting for this job.";

export function ownerKeys(owner: string): { alive: string; mismatched: string } {
  return {
    /** This key exists while the owner is alive. */
    alive: `${PREFIX}:owner:${owner}`,
    /** The set of workers that requeued the owner's jobs because they have another version of the environment. */
    mismatched: `${PREFIX}:refusers:${owner}`,
  };
}

const CAUSE = "\n\nCaused by: ";

/** BullMQ stores a failure as one string. It holds the message, and the stack of the user's own error if there is one. */
export function encodeFailure(error: unknown): string {
  const { cause } = Object(error);
  return messageOf(error) + (typeof cause === "string" ? CAUSE + cause : "");
}

/** Reverses `encodeFailure`, and returns the arguments for an error's constructor. */
export function decodeFailure(text: string): [string, ErrorOptions] {
  const [message, stack] = text.split(CAUSE);
  return [message, stack === undefined ? {} : { cause: Object.assign(new Error(message), { stack }) }];
}

/** Separates the options that contain strings. A string could name a file, so a worker never takes one from a job. */
export function splitOptions(envOptions: EnvOptions): { plain: EnvOptions; text: EnvOptions } {
  const isPlain = (value: unknown): boolean =>
    typeof value === "object" && value !== null ? Object.values(value).every(isPlain) : typeof value !== "string";
  const select = (plain: boolean): EnvOptions =>
    Object.fromEntries(
      Object.entries(envOptions)
        .filter(([, value]) => isPlain(value) === plain)
        .sort(),
    );
  return { plain: select(true), text: select(false) };
}

/**
 * Returns the environment's fingerprint and the name of its queue. The name depends on the versions of this package and
 * of the environment, and on the options that contain strings. Each job carries the other options.
 */
export async function identifyEnv(source: EnvSource): Promise<{ fingerprint: string; queue: string }> {
  const { version } = JSON.parse(readFileSync(builtFile("../package.json"), "utf8"));
  const { plain, text } = splitOptions(source.envOptions);
  const fingerprint = await fingerprintOf(source);
  const shared = Object.keys(plain).length > 0 ? await fingerprintOf({ ...source, envOptions: text }) : fingerprint;
  return { fingerprint, queue: digest([version, shared, text]) };
}

/** The prefix of a worker's name. It lets an owner detect workers that have another version of the same environment. */
export function workerName(envName: string): string {
  return digest(envName);
}
