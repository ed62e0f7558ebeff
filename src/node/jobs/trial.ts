import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import type { EnvDefinition } from "../../environment/contract.js";
import { evaluate } from "../../evaluation/evaluate.js";
import { parseOptions } from "../../options/schema.js";
import { RUN_FILE } from "../runs/record.js";
import { trainInFolder } from "../runs/recorded.js";
import { resumeInFolder } from "../runs/resumed.js";
import { type JobContext, type TrialJob, type TrialOutcome, toBase64 } from "./jobs.js";

/** With no folder, it is trained in a passing one, whose files go back with the score. */
export async function runTrial(
  job: TrialJob,
  env: EnvDefinition,
  jobContext: JobContext,
  signal: AbortSignal,
  onNotice: (message: string) => void,
): Promise<TrialOutcome> {
  if (jobContext.folder)
    return { score: await trainAndScore(job, env, jobContext, jobContext.folder, signal, onNotice) };
  const folder = mkdtempSync(join(tmpdir(), "policygrad-trial-"));
  try {
    const score = await trainAndScore(job, env, jobContext, folder, signal, onNotice);
    const names = (readdirSync(folder, { recursive: true }) as string[]).filter(
      // The record names a path of this machine. Whoever asked writes its own.
      (name) => name !== RUN_FILE && statSync(join(folder, name)).isFile(),
    );
    return {
      score,
      files: Object.fromEntries(
        names.map((name) => [name.replace(sep, "/"), toBase64(readFileSync(join(folder, name)))]),
      ),
    };
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

async function trainAndScore(
  job: TrialJob,
  env: EnvDefinition,
  { source }: JobContext,
  folder: string,
  signal: AbortSignal,
  onNotice: (message: string) => void,
): Promise<number> {
  const onResumeNotice = (message: string): void => {
    // A trial that was stopped while being scored has finished training, and needs no advice on how to train further.
    if (!message.startsWith("This run has finished")) onNotice(`${folder}: ${message}`);
  };
  const { policy, options } = existsSync(join(folder, RUN_FILE))
    ? await resumeInFolder(folder, { env, signal, onNotice: onResumeNotice })
    : await trainInFolder({ ...parseOptions(job.options), env, signal }, source, folder);
  signal.throwIfAborted();
  const { episodes, greedy, opponent } = job;
  const { envs, workers, stepTimeout } = options;
  return (
    await evaluate({ policy, env, opponent, episodes, greedy, envs: Math.min(envs, 16), workers, stepTimeout, signal })
  ).meanReturn;
}
