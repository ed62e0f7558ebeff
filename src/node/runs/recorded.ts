// Training into a run folder: from the start, or from where the folder's run stopped.

import { existsSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import { PolicygradError, UsageError } from "../../base/errors.js";
import type { Options } from "../../base/options.js";
import { refuseUnknownKeys } from "../../base/spelling.js";
import { builtIns } from "../../catalog/names.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { settle, thenClose } from "../../environment/local-copies.js";
import type { Checkpoint } from "../../training/checkpoint.js";
import { Run } from "../../training/run.js";
import { parseOptions } from "../../training/schema.js";
import { Selection } from "../../training/selection.js";
import {
  describeRun,
  type Plan,
  planRun,
  snapshotOf,
  type TrainRequest,
  type TrainResult,
} from "../../training/train.js";
import { Trainer } from "../../training/trainer.js";
import { type EnvSource, isGymnasium } from "../env-source.js";
import { writeAtomically } from "../files.js";
import { loadEnv } from "../load-env.js";
import { type QueueRequest, withQueue } from "../queue/remote.js";
import { RunFolder } from "./folder.js";
import { loadOpponent } from "./opponent.js";
import { RUN_FILE, type RunRecord, requireRunRecord, writeRunRecord } from "./record.js";
import { Recorder } from "./recorder.js";
import { openSavedPolicy } from "./saved-policy.js";

export interface RecordedResult extends TrainResult {
  /** The run folder. */
  out: string;
  /** The evaluation that `best.safetensors` won; null if there was none, and it is the latest policy. */
  best: { steps: number; meanReturn?: number; rating?: number } | null;
}

/** The options that a resumed run may change. Only `steps` and `backend` change its result. */
export const RESUME_OPTIONS = ["steps", "backend", "threads", "workers", "stepTimeout", "checkpointEvery"] as const;

export interface ResumeRequest
  extends Pick<TrainRequest, (typeof RESUME_OPTIONS)[number] | "onReport" | "estimator" | "opponent" | "signal">,
    QueueRequest {
  /** The environment, or where it now is. By default, where the run found it. */
  env?: EnvDefinition | string;
  python?: string;
}

export async function trainInFolder(
  { queue, onNotice, ...request }: TrainRequest & QueueRequest,
  source: EnvSource | undefined,
  out: string | undefined,
  opponentPath?: string,
): Promise<RecordedResult> {
  const plan = planRun(opponentPath ? { ...request, opponent: await loadOpponent(opponentPath) } : request);
  const folder = await RunFolder.claim(out, plan.env.name);
  try {
    if (plan.startFrom) writeAtomically(folder.file("start"), plan.startFrom.toBytes());
    writeRunRecord(folder.path, {
      source,
      options: plan.options,
      estimator: plan.estimator !== undefined,
      started: plan.startFrom !== undefined,
      opponent: keepOpponent(folder, plan.opponent, opponentPath),
    });
    return await withQueue(plan, source, { queue, onNotice }, async (queued) =>
      record(folder, queued, await openTrainer(queued, source)),
    );
  } catch (error) {
    if (!existsSync(folder.file("checkpoint"))) folder.abandon();
    else if (error instanceof PolicygradError)
      error.message += `\nThe last good policy and checkpoint are in ${folder.path}.`;
    throw error;
  } finally {
    folder.release();
  }
}

export async function resumeInFolder(path: string, request: ResumeRequest): Promise<RecordedResult> {
  const {
    env: given,
    python,
    queue,
    onNotice = console.warn,
    onReport,
    estimator,
    opponent,
    signal,
    ...rest
  } = request;
  refuseUnknownKeys(rest, RESUME_OPTIONS, "option to resume with");
  const changes = parseOptions(rest);
  const folder = await RunFolder.reopen(path);
  try {
    const stored = requireRunRecord(path);
    const checkpoint = folder.readCheckpoint();
    requireResumable(folder, stored, checkpoint, request);
    const moved = typeof given === "string" ? { envOptions: {}, ...stored.source, env: given } : stored.source;
    const source = moved && { ...moved, python: python ?? (isGymnasium(moved.env) ? moved.python : undefined) };
    if (!source && !given)
      throw new UsageError(
        `${path} was trained on an object, not a file. Say what to go on with, as in --env ./my-env.ts.`,
      );
    const env = typeof given === "object" ? given : await loadEnv(source as EnvSource);

    const startFrom = stored.started ? openSavedPolicy(folder.file("start")).policy : undefined;
    const plan = planRun({
      ...stored.options,
      ...changes,
      env: { ...env, tuned: {} },
      startFrom,
      onReport,
      estimator,
      opponent: typeof stored.opponent === "string" ? await loadOpponent(stored.opponent) : opponent,
      signal,
    });
    if (changes.steps !== undefined) plan.options.stopAt = "none";
    const { steps, stopAt, backend } = plan.options;
    const prepare = async (run: Run, selection: Selection): Promise<void> => {
      const restarted = checkpoint ? await run.restore(checkpoint, { selection }, signal) : 0;
      if (restarted > 0) onNotice(describeRestart(restarted, plan.env));
      if (steps !== stored.options.steps || stopAt !== stored.options.stopAt) onNotice(describeExtension(run, stored));
      else if (run.finished) onNotice("This run has finished. To train it further, give a larger total with --steps.");
      writeRunRecord(path, {
        ...stored,
        source,
        options: { ...stored.options, steps, stopAt, backend },
      });
    };
    return await withQueue(plan, source, { queue, onNotice }, async (queued) =>
      record(folder, queued, await openOnSameBackend(queued, source, checkpoint, onNotice), prepare),
    );
  } finally {
    folder.release();
  }
}

/** What has been done is saved before anything is closed, and also when the run fails. */
function record(
  folder: RunFolder,
  plan: Plan,
  trainer: Trainer,
  prepare?: (run: Run, selection: Selection) => Promise<void>,
): Promise<RecordedResult> {
  const run = new Run(trainer, plan.env);
  const selection = new Selection(run, plan.env);
  return thenClose({ close: () => settle([trainer.close(), selection.close()]) }, async () => {
    await prepare?.(run, selection);
    const recorder = new Recorder(folder, run, selection);
    const snapshot = snapshotOf(run);
    // A new run that is interrupted in its first update still leaves a policy.
    if (run.progress.steps === 0) recorder.capture();
    try {
      await run.loop(async (report, pacer) => {
        const evalReturn = await recorder.afterUpdate(report, pacer);
        await plan.onReport?.(evalReturn === undefined ? report : { ...report, evalReturn }, snapshot);
      }, plan.signal);
    } catch (error) {
      if (run.progress.steps > 0) recorder.save();
      throw error;
    }
    if (run.settled) recorder.capture();
    recorder.save();
    const result = describeRun(run, recorder.good?.checkpoint.policy);
    const measure = selection.byRating ? "rating" : "meanReturn";
    const best = selection.evaluatedAt > 0 ? { steps: selection.bestAt, [measure]: selection.bestScore } : null;
    return { ...result, out: folder.path, best };
  });
}

/** A policy is copied into the folder, since its own file may change. */
function keepOpponent(folder: RunFolder, opponent: Plan["opponent"], path: string | undefined): RunRecord["opponent"] {
  if (typeof opponent === "function") return path ?? true;
  if (typeof opponent !== "object") return opponent;
  writeAtomically(folder.file("opponent"), opponent.toBytes());
  return folder.file("opponent");
}

function openTrainer(
  { env, options, estimator, startFrom, opponent, remote }: Plan,
  source: EnvSource | undefined,
): Promise<Trainer> {
  const label = { name: env.name, builtIn: source && builtIns.has(source.env), options: source?.envOptions };
  return Trainer.open(env, options, { label, estimator, startFrom, opponent, remote });
}

/** The same bits need the same backend, whatever `auto` would choose today. */
async function openOnSameBackend(
  plan: Plan,
  source: EnvSource | undefined,
  checkpoint: Checkpoint | undefined,
  onNotice: (message: string) => void,
): Promise<Trainer> {
  const backend = checkpoint?.backend;
  const again =
    backend && plan.options.backend === "auto"
      ? await openTrainer({ ...plan, options: { ...plan.options, backend } }, source).catch(unlessUsage)
      : undefined;
  const trainer = again ?? (await openTrainer(plan, source));
  if (backend && trainer.engine.backend !== backend) {
    onNotice(
      `The run was on the ${backend} backend, and goes on with ${trainer.engine.backend}: its last digits will differ.`,
    );
  }
  return trainer;
}

function unlessUsage(error: unknown): undefined {
  if (!(error instanceof UsageError)) throw error;
}

function requireResumable(
  folder: RunFolder,
  stored: RunRecord,
  checkpoint: Checkpoint | undefined,
  { estimator, opponent }: ResumeRequest,
): void {
  if ((stored.opponent === true) !== (opponent !== undefined)) {
    throw new UsageError(
      stored.opponent === true
        ? "The run was trained against a function of your own: resume it from the library, and pass that again as opponent."
        : "Option opponent is only for a run that was trained against a function.",
    );
  }
  if (stored.estimator !== (estimator !== undefined)) {
    throw new UsageError(
      `The run was trained ${stored.estimator ? "with an estimator of your own: resume it from the library, and pass that again" : "with no estimator of your own"}.`,
    );
  }
  if (!checkpoint) return;
  const free: readonly string[] = [...RESUME_OPTIONS, "stopAt"];
  const names = Object.keys({ ...stored.options, ...checkpoint.options }) as (keyof Options)[];
  const altered = names.find(
    (name) => !free.includes(name) && !isDeepStrictEqual(stored.options[name], checkpoint.options[name]),
  );
  if (!altered) return;
  throw new PolicygradError(
    `In ${folder.path}, ${RUN_FILE} was altered or the checkpoint is another run's: its ${altered} is not the checkpoint's. Undo that, or begin a new run with --start-from.`,
  );
}

function describeRestart(count: number, { live }: EnvDefinition): string {
  const why = live
    ? "the environment is live"
    : "they were too long to log, or did not replay the same (policygrad check may say why)";
  return `${count} episodes that were under way restart, as ${why}. All else goes on from the checkpoint.`;
}

function describeExtension({ progress, trainer }: Run, { options }: RunRecord): string {
  const total = trainer.options.steps;
  if (total <= progress.steps)
    throw new UsageError(`Option steps is the run's new total, and it has taken ${progress.steps} already.`);
  const target = options.stopAt === "none" ? "" : ` It no longer stops at a return of ${options.stopAt}.`;
  const stretched = `The run now lasts ${total} steps, not ${options.steps}, and its schedules are stretched over that total.`;
  return `${total === options.steps ? "" : stretched}${target}`.trim();
}
