import { type Command, Option } from "commander";
import { algorithms } from "../algorithms/index.js";
import { formatOption, kebabCase } from "../base/format.js";
import { type EnvSource, isGymnasium, sourceOf } from "../node/envs/env-source.js";
import { readEnvOptions } from "../options/env-options.js";
import type { Options } from "../options/options.js";
import { parseOptions } from "../options/parse.js";
import { COMMON_DEFAULTS, type OptionEntry, optionGroups } from "../options/table.js";
import { mergeOptions } from "../training/resolve-options.js";
import { reserveStdout } from "./output.js";

/** Help text that several commands share. */
export const HELP = {
  env: "A built-in's name, a file such as ./reach.ts, or gym:LunarLander-v3",
  json: "Print one JSON object to a line, and nothing else",
  queue: "Have the workers of this Valkey or Redis server play the episodes",
  opponents: "random, a run folder, a policy file, or a module that exports a rule",
};

/** Formats an option's default for the help text. If the algorithms have different defaults, each is listed. */
export function describeDefault(name: string): string {
  const algorithmsByValue = new Map<string, string[]>();
  for (const [algorithm, { defaults }] of Object.entries(algorithms)) {
    const value = ({ ...COMMON_DEFAULTS, ...defaults } as Options)[name as keyof Options];
    if (value !== undefined)
      algorithmsByValue.set(formatOption(value), [...(algorithmsByValue.get(formatOption(value)) ?? []), algorithm]);
  }
  const algorithmCount = Object.keys(algorithms).length;
  const parts = [...algorithmsByValue].map(([value, names]) =>
    names.length === algorithmCount ? value : `${value} for ${names.join(" and ")}`,
  );
  return parts.join(", ") || "not set";
}

/** Adds `--config`, and the flags of `addSchemaFlags`. */
export function addOptionFlags(command: Command, only?: Record<string, string | undefined>): Command {
  command.option("--config <file>", "A YAML or JSON file of options, which flags override");
  return addSchemaFlags(command, only).addHelpText(
    "after",
    "\nTurn a switch off with --no-, as in --no-bias. A schedule such as 3e-4..0 is a line over the run.",
  );
}

/** Adds a flag for each option, or only for the keys of `only`. A value in `only` replaces the default in the help. */
export function addSchemaFlags(command: Command, only?: Record<string, string | undefined>): Command {
  for (const [group, entries] of Object.entries(optionGroups)) {
    for (const [name, { type, help }] of Object.entries<OptionEntry>(entries)) {
      if (only && !(name in only)) continue;
      const flag = kebabCase(name);
      const text = `${help} (default: ${only?.[name] ?? describeDefault(name)})`;
      const option = new Option(type.placeholder ? `--${flag} <${type.placeholder}>` : `--${flag}`, text);
      command.addOption(option.helpGroup(`${group}:`));
      if (!type.placeholder) command.addOption(new Option(`--no-${flag}`).hideHelp());
    }
  }
  return command;
}

/** Reads the options from the `--config` file and the flags. Flags override the file. */
export async function readOptionFlags({ config, ...flags }: { config?: string }): Promise<Options> {
  const fromFile = config === undefined ? {} : (await import("../node/files/option-file.js")).readOptionFile(config);
  return mergeOptions(fromFile, parseOptions(flags));
}

export interface EnvFlags {
  envOption?: string[];
  python?: string;
  wrapper?: string[];
  json?: boolean;
}

/** Separates the flags of `addEnvFlags` from the rest. With `--json`, the environment's output is sent to stderr. */
export async function readEnvFlags<Flags extends EnvFlags>(
  env: string,
  { envOption, python, wrapper, json, ...rest }: Flags,
): Promise<{ source: EnvSource; json: boolean; rest: Omit<Flags, keyof EnvFlags> }> {
  if (json) reserveStdout();
  const envOptions = await readEnvOptions(envOption, { forPython: isGymnasium(env) });
  return { source: sourceOf({ env, envOptions, python, wrappers: wrapper }), json: json === true, rest };
}

function append(item: string, earlier: string[] = []): string[] {
  return [...earlier, item];
}

export function addEnvOptionFlag(command: Command): Command {
  return command.option("--env-option <key=value>", "An option for the environment, read as YAML; repeatable", append);
}

export function addGymnasiumFlags(command: Command): Command {
  return command
    .option(
      "--python <path>",
      "For a gym: environment, the Python that has Gymnasium (default: $POLICYGRAD_PYTHON, or python3)",
    )
    .option("--wrapper <module:Class>", "For a gym: environment, a wrapper for each copy; repeatable", append);
}

export function addEnvFlags(command: Command): Command {
  return addGymnasiumFlags(addEnvOptionFlag(command)).option("--json", HELP.json);
}
