// What those who post jobs and those who do them agree on.
import { readFileSync } from "node:fs";
import type { EnvSource } from "../env-source.js";
import { builtFile } from "../files.js";
import { digest, fingerprintOf } from "../fingerprint.js";
import type { Job } from "../jobs/jobs.js";

type EnvOptions = EnvSource["envOptions"];

/** What the queue holds. */
export interface Posted {
  readonly job: Job;
  /** The run or sweep that wants it done. */
  readonly owner: string;
  readonly envOptions: EnvOptions;
  /** Of the owner's environment, with those options. A worker whose own differs refuses the job. */
  readonly fingerprint: string;
}

export const PREFIX = "policygrad";
/** What a job fails with once its owner has gone. An owner that comes back posts it again. */
export const ABANDONED = "Nobody is waiting for this job.";

/** This key exists for as long as the owner is there. */
export function ownerKey(owner: string): string {
  return `${PREFIX}:owner:${owner}`;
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

/** A queue is for one version of this package and of an environment, with the same text in its options. */
export async function queueName(source: EnvSource): Promise<string> {
  const { version } = JSON.parse(readFileSync(builtFile("../package.json"), "utf8"));
  const { text } = partOptions(source.envOptions);
  return digest([version, await fingerprintOf({ ...source, envOptions: text }), text]);
}

/** A worker's connection goes by this, so that an owner can tell if it has another version of the same environment. */
export function workerName(envName: string): string {
  return digest(envName);
}
