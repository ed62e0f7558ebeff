import { realpathSync } from "node:fs";
import { resolve } from "node:path";
import { EnvironmentError, isRecord, messageOf, PolicygradError, UsageError } from "../base/errors.js";
import * as catalog from "../catalog/index.js";
import { builtIns } from "../catalog/names.js";
import { type EnvDefinition, instantiate } from "../environment/contract.js";
import { withHost } from "../environment/hosts.js";
import { LocalCopies } from "../environment/local-copies.js";
import { type EnvSource, isGymnasium, isModule, requireEnvFile } from "./env-source.js";

/** A definition whose copies can also run on workers. */
export async function loadEnv(source: EnvSource): Promise<EnvDefinition> {
  if (isGymnasium(source.env)) return (await import("./gymnasium.js")).loadGymnasium(source);
  if (source.python !== undefined)
    throw new UsageError("Option python would have no effect: it is for gym: environments.");
  const located = builtIns.has(source.env) ? source : { ...source, env: resolve(source.env) };
  return withHost(await loadDefinition(source), async (definition, settings) => {
    if (settings.workers === 0) return LocalCopies.open(definition, settings);
    return (await import("./worker-copies.js")).WorkerCopies.open(located, definition, settings);
  });
}

async function loadDefinition({ env, envOptions }: EnvSource): Promise<EnvDefinition> {
  const exported = builtIns.get(env) ?? (await importEnv(env));
  if (typeof exported !== "function") return instantiate(exported, envOptions, env);
  return instantiate((options: object) => blame(env, () => exported(options)), envOptions, env);
}

async function importEnv(path: string): Promise<unknown> {
  requireEnvFile(path);
  if (!isModule(path)) return (await import("./mdp-file.js")).readMdpFile(path);
  if (realpathSync(path) === process.argv[1]) {
    throw new UsageError(
      `${path} is the running program, and loading it would start it again. Give the environment a module of its own.`,
    );
  }

  const module = await importModule(path);
  // A CommonJS module is its own export.
  const exported = module?.default ?? (typeof module === "function" || "create" in module ? module : undefined);
  if (isRecord(exported) || typeof exported === "function") return exported;
  throw new EnvironmentError(
    `${path} has no environment as its default export. Write: export default defineEnv({ … }).`,
  );
}

/** Loads a user's JavaScript or TypeScript, with no build step. */
export async function importModule(path: string): Promise<Record<string, unknown>> {
  const [{ createJiti }, library, runtime] = await Promise.all([
    import("jiti"),
    import("./index.js"),
    import("../runtime.js"),
  ]);
  const loader = createJiti(import.meta.url, {
    // The file gets this very package (the one cycle among our imports), also where it is not installed beside the file.
    virtualModules: { policygrad: library, "policygrad/envs": catalog, "policygrad/runtime": runtime },
    tsconfigPaths: resolve(path, ".."),
    // The interop wrapper is a proxy, which would slow every call from one of the user's modules to another.
    interopDefault: false,
  });
  return blame(path, () => loader.import<Record<string, unknown>>(resolve(path)));
}

/** Runs the user's code, and names its file if it fails. */
async function blame<Result>(source: string, run: () => Result): Promise<Awaited<Result>> {
  try {
    return await run();
  } catch (error) {
    if (builtIns.has(source)) throw error;
    if (error instanceof UsageError) throw new UsageError(`Could not load ${source}: ${error.message}`);
    // A file that does not parse, or imports what is not there, has only the loader in its stack.
    const own = error instanceof PolicygradError || /^(ParseError|Cannot find (module|package))/.test(messageOf(error));
    const drawing = /^(window|document|navigator|Image|Audio|requestAnimationFrame) is not defined/.test(
      messageOf(error),
    );
    const hint = drawing ? ". Training has no browser: import only the game's rules, and not its drawing." : "";
    throw new EnvironmentError(
      `Could not load ${source}: ${messageOf(error).trim()}${hint}`,
      own ? {} : { cause: error },
    );
  }
}
