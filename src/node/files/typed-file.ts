import { CORE_SCHEMA, defineScalarTag, FAILSAFE_SCHEMA, load, loadAll, type Schema, YAMLException } from "js-yaml";
import { stripComments } from "jsonc-parser";
import { UsageError } from "../../base/errors.js";
import { markPythonTypes } from "../../options/env-options.js";
import { readNumber } from "../../options/option-types.js";

/** Reads an unquoted scalar as a number, a boolean or null, if it is one. */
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

/** JSON is recognised by its file name or its start. In YAML, `//` and `/*` are ordinary text, as in a URL or a glob. */
const [JSON_NAME, JSON_START] = [/\.jsonc?$/i, /^\s*(\{\s*"|(\{\s*)?\/[/*])/];

/**
 * Parses YAML or JSON. By default every scalar stays a string, and the caller converts those that should be numbers. So
 * `1_000` can be a number, while a state called `01` or `no` keeps its name. If the expected types are unknown,
 * `scalars: "values"` converts the unquoted scalars, and "python" also preserves floats, tuples and None.
 */
export function parseTyped(text: string, path: string, scalars: keyof typeof SCHEMAS = "text"): unknown {
  try {
    // Text pasted from a web page may include a code fence and non-breaking spaces.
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
