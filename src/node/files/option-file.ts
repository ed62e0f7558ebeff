import { isRecord, messageOf, mustBe, UsageError } from "../../base/errors.js";
import type { Options } from "../../options/options.js";
import { parseOptions } from "../../options/parse.js";
import { readUserText } from "./read.js";
import { parseTyped } from "./typed-file.js";

const SIZE_LIMIT = 2 ** 20;

/** Reads options from YAML or JSON, and names the line of any that is wrong. */
export function readOptionFile(path: string): Options {
  const text = readUserText(path, "option file", SIZE_LIMIT);
  const given = parseTyped(text, path) ?? {};
  if (!isRecord(given)) throw new UsageError(mustBe(path, given, 'options such as "steps: 100000", one to a line'));
  const options: Options = {};
  for (const [name, value] of Object.entries(given)) {
    try {
      Object.assign(options, parseOptions({ [name]: value }));
    } catch (error) {
      throw new UsageError(`${path}, line ${lineOfKey(text, name)}: ${messageOf(error)}`);
    }
  }
  return options;
}

function lineOfKey(text: string, name: string): number {
  const keysOf = (line: string): string[] =>
    [...line.replace(/(#|\/\/).*/, "").matchAll(/(?:^|[{,])[\s"']*([^{,:"']*?)[\s"']*:/g)].map(([, key]) => key);
  const index = text.split(/\r\n?|\n/).findIndex((line) => line.includes(name) && keysOf(line).includes(name));
  return Math.max(0, index) + 1;
}
