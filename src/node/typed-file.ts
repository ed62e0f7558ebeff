import { FAILSAFE_SCHEMA, loadAll, YAMLException } from "js-yaml";
import { UsageError } from "../base/errors.js";

/**
 * Parses YAML or JSON, and leaves every scalar as the text that was typed. Whoever expects a number reads one, so
 * `1_000` is a number where that is wanted, and a state called `01` or `no` keeps its name.
 */
export function parseTyped(text: string, path: string): unknown {
  try {
    // Text pasted from a page may bring its code fence and its non-breaking spaces.
    const plain = withoutSlashComments(text.replaceAll("\u00a0", " ").replace(/^```.*/gm, ""));
    const documents = loadAll(plain, { schema: FAILSAFE_SCHEMA }).filter(
      (document) => document !== "" && document !== null,
    );
    if (documents.length > 1)
      throw new UsageError(`${path} holds ${documents.length} documents, parted by ---, and must hold one.`);
    return documents[0];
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
