import { workerId } from "tinypool";
import { messageOf } from "../../base/errors.js";
import { Pacer } from "../../base/pacer.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { loadPolicy } from "../../policy/policy.js";
import { requireSameSpaces } from "../../spaces/describe.js";
import { type Checkpoint, readCheckpoint } from "../../training/checkpoint.js";
import { countOwnCopies } from "../../training/ground.js";
import { playParcel, takeBriefing } from "../../training/parcels.js";
import { planRun } from "../../training/train.js";
import { Trainer } from "../../training/trainer.js";
import { type EpisodesJob, type EpisodesOutcome, fromBase64, toBase64 } from "./jobs.js";

/** A run's copy of the environment stays open for this long after its latest job. */
const KEEP_MILLISECONDS = 30_000;

const resting = new Map<
  string,
  { trainer: Trainer; briefing: string; timer: NodeJS.Timeout; close(): Promise<void> }
>();

export async function playEpisodes(
  job: EpisodesJob,
  env: EnvDefinition,
  signal: AbortSignal,
  onNotice: (message: string) => void,
): Promise<EpisodesOutcome> {
  const kept = resting.get(job.run);
  const read = (): Checkpoint => readCheckpoint(fromBase64(job.briefing));
  clearTimeout(kept?.timer);
  resting.delete(job.run);
  const trainer = kept?.trainer ?? (await openTrainer(job, read(), env));
  const close = (): Promise<void> => {
    clearTimeout(resting.get(job.run)?.timer);
    resting.delete(job.run);
    return trainer.close().catch((error) => onNotice(`An environment failed to close: ${messageOf(error)}`));
  };
  try {
    if (kept?.briefing !== job.briefing) takeBriefing(trainer, read());
    const started = performance.now();
    const parcel = toBase64(await playParcel(trainer, job.first, job.count, new Pacer(signal)));
    resting.set(job.run, { trainer, briefing: job.briefing, timer: setTimeout(close, KEEP_MILLISECONDS), close });
    return { parcel, milliseconds: performance.now() - started };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Closes the copies that are kept open. */
export async function closeResting(): Promise<void> {
  await Promise.all([...resting.values()].map(({ close }) => close()));
}

async function openTrainer(
  job: EpisodesJob,
  { policy, options, backend }: Checkpoint,
  env: EnvDefinition,
): Promise<Trainer> {
  requireSameSpaces(policy.spec, env);
  const opponent =
    job.opponent === undefined || job.opponent === "random" ? job.opponent : await loadPolicy(fromBase64(job.opponent));
  const machine = { envs: 1, threads: 1, workers: 0, backend: backend === "portable" ? backend : "auto" } as const;
  const plan = planRun({ ...options, ...machine, env: { ...env, tuned: {} }, opponent });
  return Trainer.open(plan.env, plan.options, { ...plan, firstIndex: countOwnCopies(options) + workerId - 1 });
}
