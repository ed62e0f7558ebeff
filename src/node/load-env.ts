import { realpathSync, statSync } from "node:fs";
import { resolve } from "node:path";
import { EnvironmentError, isRecord, messageOf, PolicygradError, show, UsageError } from "../base/errors.js";
import { didYouMean } from "../base/spelling.js";
import * as catalog from "../catalog/index.js";
import { checkDefinition, type EnvDefinition } from "../environment/contract.js";
import { withHost } from "../environment/hosts.js";
import { LocalCopies } from "../environment/local-copies.js";

/** Where an environment comes from: a built-in's name, a file's path or `gym:` and an id, and the options to make it with. */
export interface EnvSource {
  readonly env: string;
  readonly envOptions: Readonly<Record<string, unknown>>;
  /** For Gymnasium, the interpreter. */
  readonly python?: string;
  /** For Gymnasium, where a user's module is looked for first: by default, the working directory. */
  readonly folder?: string;
}

type Factory = (options: object) => unknown;

export const builtIns: ReadonlyMap<string, Factory> = new Map(
  Object.entries(catalog).map(([name, factory]) => [
    name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`),
    factory,
  ]),
);

export function isGymnasium(env: string): boolean {
  return env.startsWith("gym:");
}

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
  if (typeof exported !== "function" && Object.keys(envOptions).length > 0) {
    throw new UsageError(
      `${env} takes no options. For it to take ${show(envOptions)}, export a function from options to a definition.`,
    );
  }
  const definition = typeof exported === "function" ? await blame(env, () => exported(envOptions)) : exported;
  return checkDefinition(definition as EnvDefinition);
}

async function importEnv(path: string): Promise<unknown> {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    if (/[./\\]/.test(path)) throw new UsageError(`There is no environment file ${path}.`);
    if (/-v\d+$/.test(path))
      throw new UsageError(`There is no built-in environment "${path}". For Gymnasium's, write gym:${path}.`);
    const hint = didYouMean(path, [...builtIns.keys()]) || " Name a file such as ./reach.ts, or see policygrad envs.";
    throw new UsageError(`There is no built-in environment "${path}".${hint}`);
  }
  if (/\.(json|ya?ml|txt)$/i.test(path)) return (await import("./mdp-file.js")).readMdpFile(path);
  if (!isModule(path)) {
    throw new UsageError(
      `${path} is not an environment: it must be code (.ts, .js, .mjs), an MDP (.yaml, .json) or a maze (.txt).`,
    );
  }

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

export function isModule(path: string): boolean {
  return /\.[cm]?[jt]s$/.test(path);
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
