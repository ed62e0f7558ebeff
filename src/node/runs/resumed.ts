import { isDeepStrictEqual } from "node:util";
import { PolicygradError, UsageError } from "../../base/errors.js";
import { refuseUnknownKeys } from "../../base/spelling.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { formFor } from "../../environment/flat-forms.js";
import type { Backend, Options } from "../../options/options.js";
import { parseOptions } from "../../options/parse.js";
import type { BestPolicyTracker } from "../../training/best-policy.js";
import type { Checkpoint } from "../../training/checkpoint.js";
import { withGracePeriod } from "../../training/grace-period.js";
import { configureRun, type RunConfig, type TrainRequest } from "../../training/train.js";
import type { Trainer } from "../../training/trainer.js";
import { restoreTrainer } from "../../training/trainer-state.js";
import { type EnvSource, isGymnasium } from "../envs/env-source.js";
import { codeFingerprintOf } from "../envs/fingerprint.js";
import { loadEnv } from "../envs/load-env.js";
import { type QueueRequest, withQueue } from "../queue/remote.js";
import { RunFolder } from "./folder.js";
import { loadOpponent } from "./opponent.js";
import { RUN_FILE, type RunRecord, requireRunRecord, writeRunRecord } from "./record.js";
import { openTrainer, type RecordedResult, trainAndSave } from "./recorded.js";
import { openSavedPolicy } from "./saved-policy.js";

/** The options that a resumed run may change. Only `steps`, `backend` and the size of a batch change its result. */
export const RESUME_OPTIONS = [
  "steps",
  "rolloutSteps",
  "episodesPerUpdate",
  "backend",
  "threads",
  "workers",
  "stepTimeout",
  "checkpointEvery",
] as const;

export interface ResumeRequest
  extends Pick<TrainRequest, (typeof RESUME_OPTIONS)[number] | "onReport" | "estimator" | "opponent" | "signal">,
    QueueRequest {
  /** The environment, or where it now is. By default, where the run found it. */
  env?: EnvDefinition | string;
  python?: string;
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
    const startFrom = stored.started ? openSavedPolicy(folder.file("start")).policy : undefined;
    const loaded = typeof given === "object" ? given : await loadEnv(source as EnvSource);
    const env = await formFor(loaded, (checkpoint?.policy ?? startFrom)?.spec);

    const config = configureRun({
      ...stored.options,
      ...changes,
      env: { ...env, tuned: {} },
      startFrom,
      onReport,
      estimator,
      opponent: typeof stored.opponent === "string" ? await loadOpponent(stored.opponent) : opponent,
      signal,
    });
    if (changes.steps !== undefined) config.options.stopAt = "none";
    // An environment that is given as an object has no file to fingerprint, so the old fingerprint is kept.
    const code = source && typeof given !== "object" ? await codeFingerprintOf(source, env) : checkpoint?.code;
    const { steps, stopAt, backend, rolloutSteps, episodesPerUpdate } = config.options;
    const prepare = async (trainer: Trainer, bestPolicy: BestPolicyTracker): Promise<void> => {
      const restarted = checkpoint ? await restoreTrainer(trainer, checkpoint, bestPolicy, signal) : 0;
      bestPolicy.policy = checkpoint?.best;
      await withGracePeriod(signal, async (yielder) => {
        const edited = checkpoint?.code !== undefined && checkpoint.code !== code;
        if (!edited && !(await bestPolicy.scoreHasChanged(yielder))) return;
        onNotice(describeChange(edited));
        trainer.progress.recentEpisodes = 0;
        await bestPolicy.rescore(yielder);
      });
      if (restarted > 0) onNotice(describeRestart(restarted, config.env));
      if (steps !== stored.options.steps || stopAt !== stored.options.stopAt)
        onNotice(describeExtension(trainer, stored));
      else if (trainer.finished)
        onNotice("This run has finished. To train it further, give a larger total with --steps.");
      writeRunRecord(path, {
        ...stored,
        source,
        options: { ...stored.options, steps, stopAt, backend, rolloutSteps, episodesPerUpdate },
      });
    };
    return await withQueue(config, source, { queue, onNotice }, async (queued) =>
      trainAndSave(folder, queued, await openOnSameBackend(queued, source, checkpoint, onNotice), code, prepare),
    );
  } finally {
    folder.release();
  }
}

/** Prefers a backend that gives the same bits as the stored one, whatever `auto` would choose for a new run. */
async function openOnSameBackend(
  config: RunConfig,
  source: EnvSource | undefined,
  checkpoint: Checkpoint | undefined,
  onNotice: (message: string) => void,
): Promise<Trainer> {
  const stored = checkpoint?.backend;
  const equivalents: Backend[] = stored === "native" || stored === "fma" ? ["native", "fma"] : stored ? [stored] : [];
  for (const backend of config.options.backend === "auto" ? equivalents : []) {
    const trainer = await openTrainer({ ...config, options: { ...config.options, backend } }, source).catch(
      ignoreUsageError,
    );
    if (trainer) return trainer;
  }
  const trainer = await openTrainer(config, source);
  const { backend } = trainer.device;
  if (stored && !equivalents.includes(backend))
    onNotice(`The run was on the ${stored} backend, and goes on with ${backend}: its last digits will differ.`);
  return trainer;
}

function ignoreUsageError(error: unknown): undefined {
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
  const changeable: readonly string[] = [...RESUME_OPTIONS, "stopAt"];
  const names = Object.keys({ ...stored.options, ...checkpoint.options }) as (keyof Options)[];
  const altered = names.find(
    (name) => !changeable.includes(name) && !isDeepStrictEqual(stored.options[name], checkpoint.options[name]),
  );
  if (!altered) return;
  throw new PolicygradError(
    `In ${folder.path}, ${RUN_FILE} was altered or the checkpoint is another run's: its ${altered} is not the checkpoint's. Undo that, or begin a new run with --start-from.`,
  );
}

function describeChange(edited: boolean): string {
  const sign = edited ? ": its code is not the same" : ", or does not repeat: the same episodes give other returns";
  return `The environment has changed since the run was saved${sign}. The best policy is scored afresh.`;
}

function describeRestart(count: number, { live }: EnvDefinition): string {
  const why = live
    ? "the environment is live"
    : "they were too long to log, or did not replay the same (the environment has changed, or policygrad check may say why)";
  return `${count} episodes that were under way restart, as ${why}. All else goes on from the checkpoint.`;
}

function describeExtension({ progress, options: { steps: total } }: Trainer, { options }: RunRecord): string {
  if (total <= progress.steps)
    throw new UsageError(`Option steps is the run's new total, and it has taken ${progress.steps} already.`);
  const target = options.stopAt === "none" ? "" : ` It no longer stops at a return of ${options.stopAt}.`;
  const stretched = `The run now lasts ${total} steps, not ${options.steps}, and its schedules are stretched over that total.`;
  return `${total === options.steps ? "" : stretched}${target}`.trim();
}
