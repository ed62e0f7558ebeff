// `run.json`: what a run is trained on, and with which options.
import { existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { isRecord, messageOf, PolicygradError, UsageError } from "../../base/errors.js";
import { toJson } from "../../base/json.js";
import { builtIns } from "../../catalog/names.js";
import type { ResolvedOptions } from "../../options/options.js";
import { type EnvSource, isGymnasium, sourceOf } from "../envs/env-source.js";
import { readUserText } from "../files/read.js";
import { writeAtomically } from "../files/write.js";

export const RUN_FILE = "run.json";
const VERSION = 1;

export interface RunRecord {
  /** Absent if the environment was given as an object. */
  readonly source: EnvSource | undefined;
  readonly options: ResolvedOptions;
  /** Whether the run uses a custom estimator. That is a function, so it cannot be stored. */
  readonly estimator: boolean;
  /** Whether the run started from the policy in `start.safetensors`. */
  readonly started: boolean;
  /** The user's opponent: "random", the path of a file, or true for a function, which cannot be stored. */
  readonly opponent?: string | true;
}

export function writeRunRecord(folder: string, { source, options, estimator, started, opponent }: RunRecord): void {
  // Paths are stored relative to the run folder, so that they keep working when the project is moved.
  const fromFolder = (path: string): string => {
    const found = relative(realpathSync(folder), join(realpathSync(dirname(path)), basename(path)));
    // On Windows, no relative path leads to another drive.
    return isAbsolute(found) ? found : `./${found.replaceAll(sep, "/")}`;
  };
  const env = source && (builtIns.has(source.env) || isGymnasium(source.env) ? source.env : fromFolder(source.env));
  const inProject = source?.python?.includes(sep) && !relative(".", source.python).startsWith("..");
  const python = source?.python?.includes(sep) ? (inProject ? fromFolder : resolve)(source.python) : source?.python;
  const importsModules = source && (/^gym:.*:/.test(source.env) || source.wrappers?.length);
  const module = importsModules ? fromFolder(source.folder ?? process.cwd()) : undefined;
  const fields = {
    version: VERSION,
    env: env ?? null,
    envOptions: source?.envOptions ?? {},
    python,
    wrappers: source && isGymnasium(source.env) ? source.wrappers : undefined,
    module,
    estimator,
    started,
    opponent: typeof opponent === "string" && opponent !== "random" ? fromFolder(opponent) : opponent,
    options,
  };
  writeAtomically(join(folder, RUN_FILE), `${toJson(fields, 2)}\n`);
}

export function requireRunRecord(folder: string): RunRecord {
  const record = readRunRecord(folder);
  if (record) return record;
  const inner =
    existsSync(`${folder}/.`) && readdirSync(folder).find((name) => existsSync(join(folder, name, RUN_FILE)));
  const hint = inner ? ` Name one that is in it, such as ${join(folder, inner)}.` : "";
  throw new UsageError(`${folder} is not a run folder: it has no ${RUN_FILE}.${hint}`);
}

export function readRunRecord(folder: string): RunRecord | undefined {
  const path = join(folder, RUN_FILE);
  if (!existsSync(path)) return undefined;
  let record: unknown;
  try {
    record = JSON.parse(readUserText(path, "run record", 2 ** 28));
  } catch (error) {
    throw new PolicygradError(`${path} is damaged: ${messageOf(error)}`);
  }
  const fields = isRecord(record) ? record : {};
  const { version, env, envOptions, opponent, options } = fields;
  if (Number(version) > VERSION)
    throw new PolicygradError(`${path} has format version ${version}, newer than ${VERSION}. Upgrade policygrad.`);
  if ((typeof env !== "string" && env !== null) || !isRecord(envOptions) || !isRecord(options)) {
    throw new PolicygradError(`${path} is not the record of a policygrad run: it needs env, envOptions and options.`);
  }
  const locate = (name: string): string => (name.startsWith("./") ? resolve(realpathSync(folder), name) : name);
  const [python, moduleFolder] = [fields.python, fields.module].map((name) =>
    typeof name === "string" ? locate(name) : undefined,
  );
  const location = { envOptions, python, wrappers: fields.wrappers as string[] };
  return {
    source: env === null ? undefined : { ...sourceOf({ ...location, env: locate(env) }), folder: moduleFolder },
    options: options as unknown as ResolvedOptions,
    estimator: fields.estimator === true,
    started: fields.started === true,
    opponent: typeof opponent === "string" ? locate(opponent) : opponent === true || undefined,
  };
}
