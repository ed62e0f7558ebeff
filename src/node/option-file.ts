import { isMap, isNode, LineCounter, parseDocument } from "yaml";
import { messageOf, UsageError } from "../base/errors.js";
import type { Options } from "../base/options.js";
import { parseOptions } from "../training/schema.js";
import { readUserText } from "./files.js";

const SIZE_LIMIT = 2 ** 20;

/** Reads options from YAML or JSON, and names the line of any that is wrong. */
export function readOptionFile(path: string): Options {
  const lineCounter = new LineCounter();
  const document = parseDocument(withoutSlashComments(readUserText(path, "option file", SIZE_LIMIT)), {
    lineCounter,
    prettyErrors: false,
  });
  const refusal = (offset: number, message: string): UsageError =>
    new UsageError(`${path}, line ${lineCounter.linePos(offset).line}: ${message}`);
  const [problem] = document.errors;
  if (problem) throw refusal(problem.pos[0], problem.message);
  const { contents } = document;
  if (contents === null) return {};
  if (!isMap(contents)) throw refusal(contents.range[0], 'Expected options such as "steps: 100000", one to a line.');

  const options: Options = {};
  for (const { key, value } of contents.items) {
    try {
      Object.assign(options, parseOptions({ [`${key}`]: isNode(value) ? value.toJS(document) : null }));
    } catch (error) {
      throw refusal(key.range[0], messageOf(error));
    }
  }
  return options;
}

/** YAML reads all JSON, but not the comments that people put in it. This blanks them, and keeps the lines. */
function withoutSlashComments(text: string): string {
  return text.replace(
    /"(?:\\.|[^"\\\n])*"|#.*|(?<![:\w]\/?)\/\/.*|(?<=\d|true|false)\/\/.*|\/\*[\s\S]*?\*\//g,
    (found) => (found.startsWith("/") ? found.replace(/[^\n]/g, " ") : found),
  );
}
