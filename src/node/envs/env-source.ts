import { statSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { isRecord, mustBe, UsageError } from "../../base/errors.js";
import { didYouMean } from "../../base/spelling.js";
import { builtIns } from "../../catalog/names.js";
import type { GymnasiumSettings } from "../gymnasium/gymnasium.js";

/** Where an environment comes from (a built-in's name, a file's path, or `gym:` and an id), and its options. */
export interface EnvSource extends Readonly<GymnasiumSettings> {
  readonly env: string;
  readonly envOptions: Readonly<Record<string, unknown>>;
}

export function isGymnasium(env: string): boolean {
  return env.startsWith("gym:");
}

export function isModule(path: string): boolean {
  return /\.[cm]?[jt]s$/.test(path);
}

export function requireEnvFile(path: string): void {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    if (/[./\\]/.test(path)) throw new UsageError(`There is no environment file ${path}.`);
    if (/-v\d+$/.test(path))
      throw new UsageError(`There is no built-in environment "${path}". For Gymnasium's, write gym:${path}.`);
    const hint = didYouMean(path, [...builtIns.keys()]) || " Name a file such as ./reach.ts, or see policygrad envs.";
    throw new UsageError(`There is no built-in environment "${path}".${hint}`);
  }
  if (isModule(path) || /\.(json|ya?ml|txt)$/i.test(path)) return;
  throw new UsageError(
    `${path} is not an environment: it must be code (.ts, .js, .mjs), an MDP (.yaml, .json) or a maze (.txt).`,
  );
}

/** An environment named in the same way as on the command line. */
export interface EnvLocation extends Omit<GymnasiumSettings, "folder"> {
  /** A module's URL or path, a built-in's name, an MDP's file, or `gym:` and an id. */
  env: URL | string;
  /** The argument for a module that exports a function, or Gymnasium's keyword arguments. */
  envOptions?: Record<string, unknown>;
}

export function isLocation(env: unknown): env is URL | string {
  return typeof env === "string" || env instanceof URL;
}

export function sourceOf({ env, envOptions = {}, python, wrappers }: EnvLocation): EnvSource {
  if (!isLocation(env)) throw new UsageError(mustBe("env", env, "a module's URL or path, or a built-in's name"));
  if (!isRecord(envOptions)) throw new UsageError(mustBe("envOptions", envOptions, "a record such as { size: 5 }"));
  const name = env instanceof URL || env.startsWith("file:") ? fileURLToPath(env) : env;
  if (wrappers !== undefined) checkWrappers(wrappers, name);
  return { env: name, envOptions, python, wrappers };
}

function checkWrappers(wrappers: readonly string[], env: string): void {
  if (!Array.isArray(wrappers)) throw new UsageError(mustBe("wrappers", wrappers, 'a list such as ["module:Class"]'));
  for (const wrapper of wrappers) {
    if (typeof wrapper !== "string" || !/^[^\s:/]+:[^\s:.]+$/.test(wrapper))
      throw new UsageError(mustBe("A wrapper", wrapper, "module:Class, as in gymnasium.wrappers:FlattenObservation"));
    if (!isGymnasium(env)) throw new UsageError("Option wrappers would have no effect: it is for gym: environments.");
  }
}
