// The playground's files, with those of the environment or run that it shows. They are served, or written to a folder.
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { UsageError } from "../../base/errors.js";
import { formatOption } from "../../base/format.js";
import { builtIns } from "../../catalog/names.js";
import type { Options } from "../../options/options.js";
import { downsample } from "../../reports/curves.js";
import { LIVE_FIELDS } from "../../reports/plot.js";
import { OPTION_LABELS } from "../../web/playground/display-config.js";
import type { FollowedRun, PlaygroundConfig } from "../../web/playground/session.js";
import { type EnvSource, isGymnasium, requireEnvFile } from "../envs/env-source.js";
import { builtFile } from "../files/built-file.js";
import { writeOutput } from "../files/write.js";
import { Files } from "../runs/folder.js";
import { readProgress } from "../runs/progress-log.js";
import { requireRunRecord } from "../runs/record.js";
import { openSavedPolicy } from "../runs/saved-policy.js";
import { bundleEnv } from "./bundle.js";

/** Maps each file name to a function that generates the file on request, so that a reload shows an edit. */
type Site = ReadonlyMap<string, () => Promise<string | Uint8Array> | string | Uint8Array>;

const MAX_POINTS = 500;
const MAIN_OPTIONS = ["algorithm", ...Object.keys(OPTION_LABELS)] as (keyof Options)[];

export interface SiteSource {
  /** A built-in's name, an environment's file, a run folder or a policy file. */
  readonly target?: string;
  /** For a run or a policy file, the environment to show it in. */
  readonly env?: string;
  readonly envOptions?: EnvSource["envOptions"];
}

export function siteOf({ target, env, envOptions }: SiteSource): Site {
  const site = new Map<string, () => Promise<string> | string | Uint8Array>();
  for (const name of readdirSync(builtFile("playground")))
    site.set(name, () => readFileSync(builtFile(`playground/${name}`)));

  const isFolder = target && !builtIns.has(target) && statSync(target, { throwIfNoEntry: false })?.isDirectory();
  const run = isFolder || target?.endsWith(".safetensors") ? target : undefined;
  if (env && !run) throw new UsageError("Option env is for a run or a policy file, and none is given.");
  const record = isFolder ? requireRunRecord(target) : undefined;
  const saved = run && !isFolder ? openSavedPolicy(run) : undefined;
  const trainedOn = (record ?? saved)?.source;
  const name = env ?? (run ? trainedOn?.env : target);
  if (saved && !name) throw new UsageError("Say where the policy's environment is, as in --env ./my-env.ts.");
  if (!run && target && isGymnasium(target))
    throw new UsageError(
      "A Gymnasium environment cannot run in a browser. Train it, and give play its run folder to follow the curves.",
    );
  const own = name !== undefined && !builtIns.has(name) && !isGymnasium(name);
  if (own) {
    if (!run || env) requireEnvFile(name);
    site.set("env.js", () => bundleEnv(name));
  }
  if (run) {
    const policy = isFolder ? join(run, Files.policy) : run;
    site.set("run.json", () => {
      const version = statSync(policy, { throwIfNoEntry: false })?.mtimeMs ?? 0;
      const logged = isFolder ? readProgress(join(run, Files.progress)) : {};
      const charted = LIVE_FIELDS.map((name) => [name, logged[name]]).filter(([, column]) => column);
      return JSON.stringify({
        version,
        columns: downsample(Object.fromEntries(charted), MAX_POINTS),
      } satisfies FollowedRun);
    });
    site.set(Files.policy, () => readFileSync(policy));
  }
  const session: PlaygroundConfig = {
    env: name !== undefined ? basename(name) : run && "This run's environment",
    envOptions: { ...(trainedOn?.envOptions ?? saved?.policy.spec.environment.options), ...envOptions },
    options: record && Object.fromEntries(MAIN_OPTIONS.map((name) => [name, formatOption(record.options[name] ?? "")])),
    own,
    run: run && basename(resolve(run)),
  };
  return site.set("session.json", () => JSON.stringify(session));
}

export async function writeSite(site: Site, folder: string): Promise<void> {
  if (existsSync(folder) && !(statSync(folder).isDirectory() && readdirSync(folder).length === 0))
    throw new UsageError(`${folder} already exists, and nothing is overwritten. Choose another --out.`);
  const files = await Promise.all([...site].map(async ([name, make]) => [name, await make()] as const));
  for (const [name, content] of files) writeOutput(join(folder, name), content);
}
