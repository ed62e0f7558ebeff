// Describes the environment or run that the playground was started with, and creates environments in the browser.

import { UsageError } from "../../base/errors.js";
import { didYouMean } from "../../base/spelling.js";
import { builtIns } from "../../catalog/names.js";
import { type EnvDefinition, instantiate } from "../../environment/contract.js";
import { readEnvOptions } from "../../options/env-options.js";
import type { EnvironmentRecord } from "../../policy/spec.js";
import type { Columns } from "../../reports/plot.js";

/** The contents of `session.json`. */
export interface PlaygroundConfig {
  /** The environment that is selected at first: the name of a built-in, or of the user's file. */
  readonly env?: string;
  readonly envOptions?: Record<string, unknown>;
  /** A run's main options, as text. */
  readonly options?: Record<string, string>;
  /** Whether the user's file is served, as `env.js`. */
  readonly own?: boolean;
  /** The name of a run, whose files are `run.json` and `policy.safetensors`. */
  readonly run?: string;
}

/** The contents of `run.json`. `version` changes whenever the policy does. */
export interface FollowedRun {
  readonly columns: Columns;
  readonly version: number;
}

/** `optionsText` is the environment's options as typed in the form, such as `size=5; hunters=4`. */
export async function makeEnv(
  session: PlaygroundConfig,
  name: string,
  optionsText: string,
): Promise<{ definition: EnvDefinition; label: EnvironmentRecord }> {
  const isInitial = name === session.env;
  const items = optionsText.split(";").filter((item) => item.trim());
  const options = { ...(isInitial && session.envOptions), ...(await readEnvOptions(items)) };
  const own = isInitial && session.own === true;
  if (!own && !builtIns.has(name)) {
    if (isInitial) throw new UsageError(`${name} cannot run in a browser, so only the run's curves are shown.`);
    throw new UsageError(`There is no built-in environment "${name}".${didYouMean(name, [...builtIns.keys()])}`);
  }
  const exported = own ? (await import(new URL("env.js", import.meta.url).href)).default : builtIns.get(name);
  const definition = await instantiate(exported, options, name);
  return { definition, label: { name: definition.name, builtIn: !own, options } };
}
