import { isRecord, messageOf, UsageError } from "../base/errors.js";
import { readNumber } from "./option-kinds.js";

/** Reads items such as `size=5`, each value as YAML. */
export async function readEnvOptions(items: readonly string[] = []): Promise<Record<string, unknown>> {
  if (items.length === 0) return {};
  const { CORE_SCHEMA, load } = await import("js-yaml");
  const entries = items.map((item) => {
    const [, key, text] = /^([^=]+)=(.*)$/s.exec(item) ?? [];
    if (!key) throw new UsageError(`The environment's option ${item} must have the form key=value, as in size=5.`);
    try {
      const number = readNumber(text);
      return [key.trim(), typeof number === "number" ? number : (load(text, { schema: CORE_SCHEMA }) ?? null)];
    } catch (error) {
      throw new UsageError(`The value of the environment's option ${key} is not valid YAML: ${messageOf(error)}`);
    }
  });
  return Object.fromEntries(entries);
}

/** A value from a file whose scalars were left as text, with its numbers and switches read. */
export function readEnvValue(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(readEnvValue);
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, readEnvValue(item)]));
  return /^(true|false|null)$/i.test(`${value}`) ? JSON.parse(`${value}`.toLowerCase()) : readNumber(`${value}`);
}
