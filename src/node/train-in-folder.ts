import { existsSync } from "node:fs";
import { EnvironmentError } from "../base/errors.js";
import { resolveOptions } from "../training/resolve.js";
import { type TrainRequest, type TrainResult, trainAs } from "../training/train.js";
import { builtIns, type EnvSource } from "./load-env.js";
import { RunFolder } from "./run-folder.js";

const SAVE_EVERY_SECONDS = 10;

/** Trains, and keeps the latest policy in a new run folder: now and then, at the end, and when the run fails. */
export async function trainInFolder(
  request: TrainRequest,
  source: EnvSource,
  out: string | undefined,
  onSaveAfterFailure: (path: string) => void,
): Promise<TrainResult & { folder: RunFolder }> {
  const { env, onReport, signal, ...options } = request;
  const folder = RunFolder.claim(out, env.name, source, resolveOptions(options, env));
  const label = { name: env.name, builtIn: builtIns.has(source.env), options: source.envOptions };
  let latest: (() => Uint8Array) | undefined;
  let savedAt = 0;
  try {
    const result = await trainAs(
      {
        ...request,
        onReport(report, snapshot) {
          latest = snapshot;
          if (report.seconds - savedAt >= SAVE_EVERY_SECONDS) {
            folder.savePolicy(snapshot());
            savedAt = report.seconds;
          }
          return onReport?.(report, snapshot);
        },
      },
      label,
    );
    folder.savePolicy(result.policy.toBytes());
    return { ...result, folder };
  } catch (error) {
    // The weights are sound when it is the environment that failed, since that happens between updates.
    if (latest && error instanceof EnvironmentError) folder.savePolicy(latest());
    if (existsSync(folder.policyPath)) onSaveAfterFailure(folder.policyPath);
    else folder.abandon();
    throw error;
  }
}
