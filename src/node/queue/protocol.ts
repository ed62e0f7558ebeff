// What those who post jobs and those who do them agree on.
import { readFileSync } from "node:fs";
import { messageOf } from "../../base/errors.js";
import type { EnvSource } from "../envs/env-source.js";
import { digest, fingerprintOf } from "../envs/fingerprint.js";
import { builtFile } from "../files/built-file.js";
import type { Job } from "../jobs/jobs.js";

type EnvOptions = EnvSource["envOptions"];

/** What the queue holds. */
export interface Posted {
  readonly job: Job;
  /** The run or sweep that wants it done. */
  readonly owner: string;
  readonly envOptions: EnvOptions;
  /** Of the owner's environment, with those options. A worker whose own differs leaves the job to others. */
  readonly fingerprint: string;
}

/** Of every key. The braces put them all in one slot of a cluster, which BullMQ's scripts need. */
export const PREFIX = "policygrad:{jobs}";
/** A result that nobody takes expires after this many seconds. */
export const RESULT_SECONDS = 3600;
/** An owner that has not been heard from for this long is taken for dead. */
export const OWNER_SECONDS = 30;
/** What a job fails with once its owner has gone. An owner that comes back posts it again. */
export const ABANDONED = "Nobody is waiting for this job.";

/** This key exists for as long as the owner is there. */
export function ownerKey(owner: string): string {
  return `${PREFIX}:owner:${owner}`;
}

/** The set of the workers that have left this owner's jobs to others, since their environment is another version. */
export function refusersKey(owner: string): string {
  return `${PREFIX}:refusers:${owner}`;
}

const CAUSE = "\n\nCaused by: ";

/** The queue keeps one text for a failure. It holds the message, and the stack of the user's own error if there is one. */
export function writeFailure(error: unknown): string {
  const { cause } = Object(error);
  return messageOf(error) + (typeof cause === "string" ? CAUSE + cause : "");
}

/** Gives the arguments for an error's constructor. */
export function readFailure(text: string): [string, ErrorOptions] {
  const [message, stack] = text.split(CAUSE);
  return [message, stack === undefined ? {} : { cause: Object.assign(new Error(message), { stack }) }];
}

/** Text could name a file, so a worker takes an option that holds any only from its own command line. */
export function partOptions(envOptions: EnvOptions): { plain: EnvOptions; text: EnvOptions } {
  const isPlain = (value: unknown): boolean =>
    typeof value === "object" && value !== null ? Object.values(value).every(isPlain) : typeof value !== "string";
  const those = (plain: boolean): EnvOptions =>
    Object.fromEntries(
      Object.entries(envOptions)
        .filter(([, value]) => isPlain(value) === plain)
        .sort(),
    );
  return { plain: those(true), text: those(false) };
}

/**
 * Gives the environment's fingerprint, and the name of its queue. A queue is for one version of this package and of an
 * environment, with the same text in its options. A job sets the other options, so the name does not depend on them.
 */
export async function identify(source: EnvSource): Promise<{ fingerprint: string; queue: string }> {
  const { version } = JSON.parse(readFileSync(builtFile("../package.json"), "utf8"));
  const { plain, text } = partOptions(source.envOptions);
  const fingerprint = await fingerprintOf(source);
  const shared = Object.keys(plain).length > 0 ? await fingerprintOf({ ...source, envOptions: text }) : fingerprint;
  return { fingerprint, queue: digest([version, shared, text]) };
}

/** A worker's name starts with this, so that an owner can tell if it has another version of the same environment. */
export function workerName(envName: string): string {
  return digest(envName);
}
