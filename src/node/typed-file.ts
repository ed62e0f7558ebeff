import { FAILSAFE_SCHEMA, load, YAMLException } from "js-yaml";
import { UsageError } from "../base/errors.js";

/**
 * Parses YAML or JSON, and leaves every scalar as the text that was typed. Whoever expects a number reads one, so
 * `1_000` is a number where that is wanted, and a state called `01` or `no` keeps its name.
 */
export function parseTyped(text: string, path: string): unknown {
  try {
    return load(withoutSlashComments(text), { schema: FAILSAFE_SCHEMA });
  } catch (error) {
    if (!(error instanceof YAMLException)) throw error;
    throw new UsageError(`${path}${error.mark ? `, line ${error.mark.line + 1}` : ""}: ${error.reason}.`);
  }
}

/** YAML reads all JSON, but not the comments that people put in it. This blanks them, and keeps the lines. */
function withoutSlashComments(text: string): string {
  return text.replace(
    /"(?:\\.|[^"\\\n])*"|#.*|(?<![:\w]\/?)\/\/.*|(?<=\d|true|false)\/\/.*|\/\*[\s\S]*?\*\//g,
    (found) => (found.startsWith("/") ? found.replace(/[^\n]/g, " ") : found),
  );
}
