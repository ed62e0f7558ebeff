import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, sep } from "node:path";
import type { EnvDefinition } from "../../environment/contract.js";
import { evaluate } from "../../evaluation/evaluate.js";
import { parseOptions } from "../../options/parse.js";
import type { JobContext, TrialJob, TrialOutcome } from "../jobs/jobs.js";
import { RUN_FILE } from "../runs/record.js";
import { trainInFolder } from "../runs/recorded.js";
import { resumeInFolder } from "../runs/resumed.js";

/** Trains and scores one trial. If the context names no folder, it uses a temporary one and returns the files. */
export async function runTrial(
  job: TrialJob,
  env: EnvDefinition,
  { source, folder }: Pick<JobContext, "source" | "folder">,
  signal: AbortSignal,
  onNotice: (message: string) => void,
): Promise<TrialOutcome> {
  if (!folder) {
    const temporary = mkdtempSync(join(tmpdir(), "policygrad-trial-"));
    try {
      const { score } = await runTrial(job, env, { source, folder: temporary }, signal, onNotice);
      return { score, files: readRunFiles(temporary) };
    } finally {
      rmSync(temporary, { recursive: true, force: true });
    }
  }
  const onResumeNotice = (message: string): void => {
    // A trial that was stopped while being scored has finished training, and needs no advice on how to train further.
    if (!message.startsWith("This run has finished")) onNotice(`${folder}: ${message}`);
  };
  const { policy, options } = existsSync(join(folder, RUN_FILE))
    ? await resumeInFolder(folder, { env, signal, onNotice: onResumeNotice })
    : await trainInFolder({ ...parseOptions(job.options), env, signal }, source, folder);
  signal.throwIfAborted();
  const { episodes, greedy, opponent } = job;
  const settings = { envs: Math.min(options.envs, 16), workers: options.workers, stepTimeout: options.stepTimeout };
  return { score: (await evaluate({ policy, env, opponent, episodes, greedy, ...settings, signal })).meanReturn };
}

/** Leaves out `run.json`, which holds a path on this machine. The sweep that receives the files writes its own. */
function readRunFiles(folder: string): Record<string, string> {
  return Object.fromEntries(
    (readdirSync(folder, { recursive: true }) as string[])
      .filter((name) => name !== RUN_FILE && statSync(join(folder, name)).isFile())
      .map((name) => [name.replace(sep, "/"), readFileSync(join(folder, name)).toBase64()]),
  );
}
