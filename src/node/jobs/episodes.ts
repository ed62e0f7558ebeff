import { workerId } from "tinypool";
import { messageOf } from "../../base/errors.js";
import { Yielder } from "../../base/yielder.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { formFor } from "../../environment/flat-forms.js";
import { countOwnCopies } from "../../evaluation/evaluator.js";
import { loadPolicy } from "../../policy/policy.js";
import { requireSameSpaces } from "../../spaces/describe.js";
import { type Checkpoint, readCheckpoint } from "../../training/checkpoint.js";
import { encodeBatch, sampleBatchOf } from "../../training/sample-batch.js";
import { configureRun } from "../../training/train.js";
import { Trainer } from "../../training/trainer.js";
import type { EpisodesJob, EpisodesOutcome } from "./jobs.js";

/** A run's copy of the environment stays open for this long after its latest job. */
const KEEP_MILLISECONDS = 30_000;

/** For each run, the trainer that played its latest job. */
const idle = new Map<string, { trainer: Trainer; snapshot: string; timer: NodeJS.Timeout; close(): Promise<void> }>();

export async function runEpisodesJob(
  job: EpisodesJob,
  env: EnvDefinition,
  signal: AbortSignal,
  onNotice: (message: string) => void,
): Promise<EpisodesOutcome> {
  const kept = idle.get(job.run);
  const read = (): Checkpoint => readCheckpoint(Uint8Array.fromBase64(job.snapshot));
  clearTimeout(kept?.timer);
  idle.delete(job.run);
  const trainer = kept?.trainer ?? (await openTrainer(job, read(), env));
  const close = (): Promise<void> => {
    clearTimeout(idle.get(job.run)?.timer);
    idle.delete(job.run);
    return trainer.close().catch((error) => onNotice(`An environment failed to close: ${messageOf(error)}`));
  };
  try {
    if (kept?.snapshot !== job.snapshot) trainer.sampler.loadSnapshot(read());
    const started = performance.now();
    const summary = await trainer.sampler.collectLocally(job.first, job.count, new Yielder(signal));
    const batch = encodeBatch(sampleBatchOf(trainer.roles[0].rollout, summary)).toBase64();
    idle.set(job.run, { trainer, snapshot: job.snapshot, timer: setTimeout(close, KEEP_MILLISECONDS), close });
    return { batch, milliseconds: performance.now() - started };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Closes the copies that are kept open. */
export async function closeIdleTrainers(): Promise<void> {
  await Promise.all([...idle.values()].map(({ close }) => close()));
}

async function openTrainer(
  job: EpisodesJob,
  { policy, options, backend }: Checkpoint,
  served: EnvDefinition,
): Promise<Trainer> {
  const env = await formFor(served, policy.spec);
  requireSameSpaces(policy.spec, env);
  const opponent =
    job.opponent === undefined || job.opponent === "random"
      ? job.opponent
      : await loadPolicy(Uint8Array.fromBase64(job.opponent));
  const local = { envs: 1, threads: 1, workers: 0, backend: backend === "portable" ? backend : "auto" } as const;
  const config = configureRun({ ...options, ...local, env: { ...env, tuned: {} }, opponent });
  return Trainer.open({ ...config, firstIndex: countOwnCopies(options) + workerId - 1 });
}
