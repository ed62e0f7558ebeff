import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { EnvironmentError, isRecord, messageOf, PolicygradError, UsageError } from "../../base/errors.js";
import { builtIns } from "../../catalog/names.js";
import { type EnvDefinition, instantiate } from "../../environment/contract.js";
import { LocalVectorEnv } from "../../environment/local-vector-env.js";
import { withVectorEnvFactory } from "../../environment/open-vector-env.js";
import { rolloutWorkerFactories } from "../../training/rollout-worker.js";
import type { CompiledModule } from "../modules/compile.js";
import { type EnvSource, isGymnasium, isModule, requireEnvFile } from "./env-source.js";

/** Loads a definition that other threads can load too. A worker passes the code that the main thread compiled. */
export async function loadEnv(source: EnvSource, compiled?: CompiledModule): Promise<EnvDefinition> {
  if (isGymnasium(source.env))
    return (await import("../gymnasium/gymnasium.js")).loadGymnasium(source.env, source.envOptions, source);
  if (source.python !== undefined)
    throw new UsageError("Option python would have no effect: it is for gym: environments.");
  const located = builtIns.has(source.env) ? source : { ...source, env: resolve(source.env) };
  const module = compiled ?? (await compileEnv(source.env));
  const origin = { source: located, module };
  const env = withVectorEnvFactory(await loadDefinition(source, module), async (definition, settings) => {
    if (settings.workers === 0) return LocalVectorEnv.open(definition, settings);
    return (await import("./worker-vector-env.js")).WorkerVectorEnv.open(origin, definition, settings);
  });
  rolloutWorkerFactories.set(env.create, async (definition, settings) =>
    (await import("./thread-rollout-worker.js")).openRolloutWorker(origin, definition, settings),
  );
  return env;
}

/** Returns undefined for a built-in or a data file. */
async function compileEnv(path: string): Promise<CompiledModule | undefined> {
  if (builtIns.has(path)) return undefined;
  requireEnvFile(path);
  if (!isModule(path)) return undefined;
  if (realpathSync(path) === process.argv[1]) {
    throw new UsageError(
      `${path} is the running program, and loading it would start it again. Give the environment a module of its own.`,
    );
  }
  return compile(path);
}

async function loadDefinition({ env, envOptions }: EnvSource, module?: CompiledModule): Promise<EnvDefinition> {
  const exported = module
    ? await importEnv(env, module)
    : (builtIns.get(env) ?? (await import("./mdp-file.js")).readMdpFile(env));
  if (typeof exported !== "function") return instantiate(exported, envOptions, env);
  return instantiate((options: object) => withLoadContext(env, () => exported(options)), envOptions, env);
}

async function importEnv(path: string, compiled: CompiledModule): Promise<unknown> {
  const module = await importModule(path, compiled);
  // A CommonJS module's `module.exports` is its default export.
  const exported = module.default ?? ("create" in module ? { ...module } : undefined);
  if (isRecord(exported) || typeof exported === "function") return exported;
  throw new EnvironmentError(
    `${path} has no environment as its default export. Write: export default defineEnv({ … }).`,
  );
}

/** Loads a user's JavaScript or TypeScript, with no build step. */
export async function importModule(path: string, compiled?: CompiledModule): Promise<Record<string, unknown>> {
  const { runModule } = await import("../modules/run.js");
  const module = compiled ?? (await compile(path));
  return withLoadContext(path, () => runModule(module));
}

async function compile(path: string): Promise<CompiledModule> {
  const { compileModule } = await import("../modules/compile.js");
  return withLoadContext(path, () => compileModule(path));
}

/** Runs the user's code, and names its file if it fails. */
async function withLoadContext<Result>(source: string, run: () => Result): Promise<Awaited<Result>> {
  try {
    return await run();
  } catch (error) {
    if (builtIns.has(source)) throw error;
    if (error instanceof UsageError) throw new UsageError(`Could not load ${source}: ${error.message}`);
    const message = messageOf(error);
    const needsBrowser = /^(window|document|navigator|Image|Audio|requestAnimationFrame) is not defined/.test(message);
    const hint = needsBrowser ? ". Training has no browser: import only the game's rules, and not its drawing." : "";
    const options = error instanceof PolicygradError ? {} : { cause: error };
    throw new EnvironmentError(`Could not load ${source}: ${message.trim()}${hint}`, options);
  }
}
