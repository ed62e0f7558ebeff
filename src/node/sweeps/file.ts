import { dirname, isAbsolute, join, parse } from "node:path";
import { isRecord, mustBe, UsageError } from "../../base/errors.js";
import { refuseUnknownKeys } from "../../base/spelling.js";
import { builtIns } from "../../catalog/names.js";
import { optionEntries } from "../../options/table.js";
import { isGymnasium } from "../envs/env-source.js";
import { readUserText } from "../files/read.js";
import { parseTyped } from "../files/typed-file.js";
import type { SweepRequest } from "./sweep.js";

const FIELDS = ["env", "envOptions", "wrappers", "options", "grid", "random", "samples", "seeds", "episodes", "greedy"];

/** Reads a sweep from YAML or JSON. The environment's path is relative to the file's folder. */
export function readSweepFile(path: string): SweepRequest {
  const text = readUserText(path, "sweep file", 2 ** 20);
  const given = parseTyped(text, path);
  if (!isRecord(given)) throw new UsageError(mustBe(path, given, "a sweep, with fields such as env and grid"));
  const unexpected = Object.keys(given).find((name) => name !== "seed" && Object.hasOwn(optionEntries, name));
  if (unexpected) throw new UsageError(`${unexpected} is an option of a run. Put it under options, grid or random.`);
  refuseUnknownKeys(given, FIELDS, "sweep field");
  const { env, ...search } = given;
  if (typeof env !== "string" || env === "") throw new UsageError(mustBe("env", env, "a built-in's name, or a file"));
  const { envOptions } = parseTyped(text, path, isGymnasium(env) ? "python" : "values") as Partial<SweepRequest>;
  const keepAsGiven = builtIns.has(env) || isGymnasium(env) || isAbsolute(env) || !/[./\\]/.test(env);
  return {
    ...search,
    env: keepAsGiven ? env : join(dirname(path), env),
    envOptions: envOptions || {},
    out: join("sweeps", parse(path).name),
  };
}
