// Training into a run folder.

import { existsSync } from "node:fs";
import { PolicygradError } from "../../base/errors.js";
import { settle, thenClose } from "../../base/resources.js";
import { builtIns } from "../../catalog/names.js";
import { type Best, BestPolicyTracker } from "../../training/best-policy.js";
import {
  configureNewRun,
  type RunConfig,
  resultOf,
  snapshotOf,
  type TrainRequest,
  type TrainResult,
} from "../../training/train.js";
import { Trainer } from "../../training/trainer.js";
import type { EnvSource } from "../envs/env-source.js";
import { codeFingerprintOf } from "../envs/fingerprint.js";
import { writeAtomically } from "../files/write.js";
import { atExit } from "../process/at-exit.js";
import { type QueueRequest, withQueue } from "../queue/remote.js";
import { RunFolder } from "./folder.js";
import { loadOpponent } from "./opponent.js";
import { type RunRecord, writeRunRecord } from "./record.js";
import { Recorder } from "./recorder.js";

export interface RecordedResult extends TrainResult {
  /** The run folder. */
  out: string;
  /** What `best.safetensors` holds; null if there was no evaluation, and it is the latest policy. */
  best: Best | null;
}

export async function trainInFolder(
  { queue, onNotice, ...request }: TrainRequest & QueueRequest,
  source: EnvSource | undefined,
  out: string | undefined,
  opponentPath?: string,
): Promise<RecordedResult> {
  const config = await configureNewRun(
    opponentPath ? { ...request, opponent: await loadOpponent(opponentPath) } : request,
  );
  const folder = await RunFolder.claim(out, config.env.name);
  try {
    if (config.startFrom) writeAtomically(folder.file("start"), config.startFrom.toBytes());
    writeRunRecord(folder.path, {
      source,
      options: config.options,
      estimator: config.estimator !== undefined,
      started: config.startFrom !== undefined,
      opponent: keepOpponent(folder, config.opponent, opponentPath),
    });
    const code = source && (await codeFingerprintOf(source, config.env));
    return await withQueue(config, source, { queue, onNotice }, async (queued) =>
      trainAndSave(folder, queued, await openTrainer(queued, source), code),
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

/** What has been done is saved before anything is closed, and also when the run fails or the process exits. */
export function trainAndSave(
  folder: RunFolder,
  config: RunConfig,
  trainer: Trainer,
  code: string | undefined,
  prepare?: (trainer: Trainer, bestPolicy: BestPolicyTracker) => Promise<void>,
): Promise<RecordedResult> {
  const bestPolicy = new BestPolicyTracker(trainer);
  return thenClose({ close: () => settle([trainer.close(), bestPolicy.close()]) }, async () => {
    await prepare?.(trainer, bestPolicy);
    const recorder = new Recorder(folder, trainer, bestPolicy, code);
    const snapshot = snapshotOf(trainer);
    // A new run that is interrupted in its first update still leaves a policy.
    if (trainer.progress.steps === 0) await recorder.capture();
    const cancelAtExit = atExit(() => recorder.save());
    try {
      await trainer.learn(async (report, yielder) => {
        const evalReturn = await recorder.afterUpdate(report, yielder);
        await config.onReport?.(evalReturn === undefined ? report : { ...report, evalReturn }, snapshot);
      }, config.signal);
      if (trainer.betweenUpdates) await recorder.capture();
    } catch (error) {
      if (trainer.progress.steps > 0) recorder.save();
      throw error;
    } finally {
      cancelAtExit();
    }
    recorder.save();
    return { ...resultOf(trainer, recorder.captured?.policy), out: folder.path, best: bestPolicy.best };
  });
}

/** A policy is copied into the folder, since its own file may change. */
function keepOpponent(
  folder: RunFolder,
  opponent: RunConfig["opponent"],
  path: string | undefined,
): RunRecord["opponent"] {
  if (typeof opponent === "function") return path ?? true;
  if (typeof opponent !== "object") return opponent;
  writeAtomically(folder.file("opponent"), opponent.toBytes());
  return folder.file("opponent");
}

export function openTrainer(config: RunConfig, source: EnvSource | undefined): Promise<Trainer> {
  const label = { name: config.env.name, builtIn: source && builtIns.has(source.env), options: source?.envOptions };
  return Trainer.open({ ...config, label });
}
