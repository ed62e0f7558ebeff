import { messageOf, UsageError } from "../base/errors.js";
import { readNumber } from "./option-types.js";

/** Reads items such as `size=5`, each value as YAML. With `forPython`, Python's floats, tuples and None are kept too. */
export async function readEnvOptions(
  items: readonly string[] = [],
  { forPython = false } = {},
): Promise<Record<string, unknown>> {
  if (items.length === 0) return {};
  const { CORE_SCHEMA, load } = await import("js-yaml");
  const entries = items.map((item) => {
    const [, key, typed] = /^([^=]+)=(.*)$/s.exec(item) ?? [];
    if (!key) throw new UsageError(`The environment's option ${item} must have the form key=value, as in size=5.`);
    const text = forPython ? markPythonTypes(typed) : typed;
    try {
      const number = readNumber(text);
      return [key.trim(), typeof number === "number" ? number : (load(text, { schema: CORE_SCHEMA }) ?? null)];
    } catch (error) {
      throw new UsageError(`The value of the environment's option ${key} is not valid YAML: ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(entries);
}

/** Matches a quoted string, a parenthesis, or a bare word that has only punctuation on both sides. */
const TOKEN = /"(?:\\.|[^"\\])*"|'[^']*'|[()]|(?<=(?:^|[[({,:])\s*)[-+.\w]+(?=\s*(?:[\])},]|$))/g;

/** JSON has no tuples and cannot tell 1.0 from 1, so this marks them as `{ $tuple }` and `{ $float }` for Python. */
export function markPythonTypes(text: string): string {
  if (!/^\s*([[({]|[-+.\w]+\s*$)/.test(text)) return text;
  return text.replace(TOKEN, (token) => {
    if (token === "(") return "{ $tuple: [";
    if (token === ")") return "] }";
    if (token === "None") return "null";
    const number = readNumber(token);
    return Number.isInteger(number) && /[.e]/i.test(token) ? `{ $float: ${number} }` : token;
  });
}
