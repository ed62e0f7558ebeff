// What the playground was pointed at, and the environments that it can make.

import { UsageError } from "../../base/errors.js";
import { didYouMean } from "../../base/spelling.js";
import { builtIns } from "../../catalog/names.js";
import { type EnvDefinition, instantiate } from "../../environment/contract.js";
import { readEnvOptions } from "../../options/env-options.js";
import type { EnvironmentRecord } from "../../policy/spec.js";
import type { Columns } from "../../reports/plot.js";

/** `session.json`. */
export interface Session {
  /** The environment to open on: a built-in's name, or that of the user's file. */
  readonly env?: string;
  readonly envOptions?: Record<string, unknown>;
  /** A run's main options, as text. */
  readonly options?: Record<string, string>;
  /** Whether that file is there, as `env.js`. */
  readonly own?: boolean;
  /** The name of a run, whose files are `run.json` and `policy.safetensors`. */
  readonly run?: string;
}

/** `run.json`. `version` changes whenever the policy does. */
export interface FollowedRun {
  readonly columns: Columns;
  readonly version: number;
}

/** `typed` is the options as they stand in the form: `size=5; hunters=4`. */
export async function makeEnv(
  session: Session,
  name: string,
  typed: string,
): Promise<{ definition: EnvDefinition; label: EnvironmentRecord }> {
  const opened = name === session.env;
  const items = typed.split(";").filter((item) => item.trim());
  const options = { ...(opened && session.envOptions), ...(await readEnvOptions(items)) };
  const own = opened && session.own === true;
  if (!own && !builtIns.has(name)) {
    if (opened) throw new UsageError(`${name} cannot run in a browser, so only the run's curves are shown.`);
    throw new UsageError(`There is no built-in environment "${name}".${didYouMean(name, [...builtIns.keys()])}`);
  }
  const exported = own ? (await import(new URL("env.js", import.meta.url).href)).default : builtIns.get(name);
  const definition = await instantiate(exported, options, name);
  return { definition, label: { name: definition.name, builtIn: !own, options } };
}
