// The one notion of "the same environment", for sweeps, the queue's workers and resumed runs.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { PolicygradError } from "../../base/errors.js";
import { builtIns } from "../../catalog/names.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { traceRandomPlay } from "../../evaluation/probes.js";
import { type EnvSource, isGymnasium, isModule } from "./env-source.js";
import { loadEnv } from "./load-env.js";

/** On a worker, so that an environment that hangs or exits takes nothing with it. */
const TRACE_SETTINGS = { workers: 1, stepTimeout: 10 };

export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 12);
}

/**
 * Tells one version of an environment from another, by its code and by what it does in some seeded random play. The
 * play shows most edits to what the code does not hold: installed packages, and data that is read as it runs.
 */
export async function fingerprintOf(source: EnvSource): Promise<string> {
  // A failure is part of what an environment does. The run that needs the environment reports it.
  const unlessFailed = (error: unknown): undefined => {
    if (!(error instanceof PolicygradError)) throw error;
  };
  const env = await loadEnv(source).catch(unlessFailed);
  const mayReadData = isGymnasium(source.env) || isModule(source.env);
  const trace = env && mayReadData && (await traceRandomPlay(env, TRACE_SETTINGS).catch(unlessFailed));
  return digest([await codeFingerprintOf(source, env), trace]);
}

/**
 * Of the user's own code, wherever it lies: a module with all that it imports from outside `node_modules`, whatever
 * its comments and spacing; an MDP's description; or the Python files that made a Gymnasium environment.
 */
export async function codeFingerprintOf(source: EnvSource, env: EnvDefinition | undefined): Promise<string> {
  const { env: name, wrappers = [] } = source;
  if (builtIns.has(name)) return digest(name);
  if (isModule(name) && !isGymnasium(name))
    return digest(await (await import("../modules/compile.js")).minifiedSource(name));
  if (!isGymnasium(name))
    return digest({ ...(await import("./mdp-file.js")).readMdpDescription(name), name: undefined });
  const files = env ? (await import("../gymnasium/gymnasium.js")).pythonSourceFiles(env) : [];
  return digest([name, wrappers, files.map((file) => digest(readFileSync(file, "utf8").split(/\r?\n/))).sort()]);
}
