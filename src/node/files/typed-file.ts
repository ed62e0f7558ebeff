import { CORE_SCHEMA, defineScalarTag, FAILSAFE_SCHEMA, load, loadAll, type Schema, YAMLException } from "js-yaml";
import { stripComments } from "jsonc-parser";
import { UsageError } from "../../base/errors.js";
import { markPythonTypes } from "../../options/env-options.js";
import { readNumber } from "../../options/option-types.js";

/** Reads a scalar that stands without quotes as a number, a switch or null, if it is one. */
function readValue(text: string): unknown {
  return /^(true|false|null)$/i.test(text) ? JSON.parse(text.toLowerCase()) : readNumber(text);
}

function readPythonValue(text: string): unknown {
  const marked = markPythonTypes(text);
  return marked === text ? readValue(text) : load(marked, { schema: CORE_SCHEMA });
}

function schemaOf(resolve: (text: string) => unknown): Schema {
  return FAILSAFE_SCHEMA.withTags(defineScalarTag("!value", { implicit: true, identify: () => false, resolve }));
}

const SCHEMAS = { text: FAILSAFE_SCHEMA, values: schemaOf(readValue), python: schemaOf(readPythonValue) };

/** JSON by its name or by its start. In YAML, `//` and `/*` are ordinary text, as in a URL or a pattern of paths. */
const [JSON_NAME, JSON_START] = [/\.jsonc?$/i, /^\s*(\{\s*"|(\{\s*)?\/[/*])/];

/**
 * Parses YAML or JSON, and by default leaves every scalar as the text that was typed. Whoever expects a number reads
 * one, so `1_000` is a number where that is wanted, and a state called `01` or `no` keeps its name. Where nothing is
 * known of what is expected, `scalars: "values"` goes by the quotes, and "python" also keeps floats, tuples and None.
 */
export function parseTyped(text: string, path: string, scalars: keyof typeof SCHEMAS = "text"): unknown {
  try {
    // Text pasted from a page may bring its code fence and its non-breaking spaces.
    const plain = text.replaceAll("\u00a0", " ").replace(/^```.*/gm, "");
    // YAML reads all JSON, but not the comments that people put in it.
    const yaml = JSON_NAME.test(path) || JSON_START.test(plain) ? stripComments(plain, " ") : plain;
    const documents = loadAll(yaml, { schema: SCHEMAS[scalars] }).filter(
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
