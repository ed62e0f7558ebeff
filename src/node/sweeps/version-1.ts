// Finds the trials that were stored in format version 1, which derives their names differently.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { readSafetensors } from "../../formats/safetensors.js";
import type { Options } from "../../options/options.js";
import type { Candidate, SweepPlan } from "../../sweeps/plan.js";
import { type EnvSource, isGymnasium, isModule } from "../envs/env-source.js";
import { codeFingerprintOf, digest } from "../envs/fingerprint.js";
import { Files } from "../runs/folder.js";
import type { SweepFolder } from "./folder.js";

/** The defaults of version 1 that differ from the current ones. */
const DEFAULTS: Options = { entropyCoefficient: { from: 0.01, to: 0 } };

/** Returns the trial's version 1 name, if the sweep's folder holds a trial of that name. */
export type FindTrial = (candidate: Candidate, seed: number) => string | undefined;

export async function openVersion1Trials(folder: SweepFolder, source: EnvSource, plan: SweepPlan): Promise<FindTrial> {
  const all = folder.runFolder("");
  const stored = new Set(
    (existsSync(all) ? readdirSync(all) : []).filter((name) => isVersion1(folder.runFolder(name))),
  );
  if (stored.size === 0 || source.wrappers?.length) return () => undefined;
  const env = [await fingerprintOf(source), Object.entries(source.envOptions).sort()];
  return ({ resolved, options }, seed) =>
    [resolved, { ...resolved, ...DEFAULTS, ...options }]
      .map((one) => `${digest([env, Object.entries(one).sort(), plan.episodes, plan.greedy])}-seed-${seed}`)
      .find((name) => stored.has(name));
}

function isVersion1(run: string): boolean {
  const path = join(run, Files.checkpoint);
  return existsSync(path) && readSafetensors(readFileSync(path), "checkpoint").metadata.version === "1";
}

async function fingerprintOf(source: EnvSource): Promise<string> {
  const { env } = source;
  if (isGymnasium(env)) return digest(env);
  if (!isModule(env)) return codeFingerprintOf(source, undefined);
  const { outputFiles } = await (await import("esbuild")).build({
    entryPoints: [resolve(env)],
    absWorkingDir: dirname(resolve(env)),
    bundle: true,
    minify: true,
    legalComments: "none",
    platform: "node",
    format: "esm",
    packages: "external",
    external: ["*.node"],
    write: false,
    logLevel: "silent",
  });
  return digest(outputFiles[0].text);
}
