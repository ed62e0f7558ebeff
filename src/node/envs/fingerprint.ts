// Fingerprints decide whether two environments are the same, for sweeps, queue workers and resumed runs.
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { PolicygradError } from "../../base/errors.js";
import { builtIns } from "../../catalog/names.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { traceRandomPlay } from "../../evaluation/probes.js";
import { type EnvSource, isGymnasium, isModule } from "./env-source.js";
import { loadEnv } from "./load-env.js";

/** The trace runs on a worker thread, so that an environment that hangs or exits cannot stop this thread. */
const TRACE_SETTINGS = { workers: 1, stepTimeout: 10 };
const TRACE_STEPS = 256;

export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 12);
}

/**
 * A hash of the environment's code and of a trace of seeded random play. The trace detects most changes outside the
 * code: in installed packages, and in data that the environment reads as it runs.
 */
export async function fingerprintOf(source: EnvSource): Promise<string> {
  // A failure only changes the fingerprint. The run that needs the environment reports the error.
  const ignoreEnvError = (error: unknown): undefined => {
    if (!(error instanceof PolicygradError)) throw error;
  };
  const env = await loadEnv(source).catch(ignoreEnvError);
  const mayReadData = isGymnasium(source.env) || isModule(source.env);
  const trace = env && mayReadData && (await repeatableTrace(env).catch(ignoreEnvError));
  return digest([await codeFingerprintOf(source, env), trace]);
}

/** Undefined if the play is not repeatable. Each trace loads the module anew, so random numbers drawn as it loads show too. */
async function repeatableTrace(env: EnvDefinition): Promise<number[] | undefined> {
  if (env.live) return undefined;
  const trace = (): Promise<number[]> => traceRandomPlay(env, TRACE_STEPS, TRACE_SETTINGS);
  const [once, again] = [await trace(), await trace()];
  return `${once}` === `${again}` ? once : undefined;
}

/**
 * A hash of the user's own code, independent of its location: a module and its imports from outside `node_modules`,
 * ignoring comments and spacing; an MDP's description; or the Python files of a Gymnasium environment.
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
