// Validates options and other settings, which may be values from code or text from a flag or a file.
import { isRecord, mustBe, UsageError } from "../base/errors.js";
import { didYouMean, refuseUnknownKeys } from "../base/spelling.js";
import type { OptionType } from "./option-types.js";
import type { Options } from "./options.js";
import { optionEntries } from "./table.js";

export function requireRecord(field: string, value: unknown, expected: string): void {
  if (!isRecord(value)) throw new UsageError(mustBe(field, value, expected));
}

export function parseValue<Value>(name: string, type: OptionType, value: unknown): Value {
  const result = type.schema.safeParse(value);
  if (result.success) return result.data as Value;
  throw new UsageError(mustBe(`Option ${name}`, value, type.expected));
}

/** Validates each option separately, without checking how they combine. An `undefined` option is left out. */
export function parseOptions(given: unknown): Options {
  if (!isRecord(given)) throw new UsageError(mustBe("The set of options", given, "a record such as { steps: 100000 }"));
  const options: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(optionEntries, name)) {
      const hint = didYouMean(name, Object.keys(optionEntries));
      throw new UsageError(`Unknown option "${name}".${hint || (isRecord(value) ? " Options are not nested." : "")}`);
    }
    if (value !== undefined) options[name] = parseValue(name, optionEntries[name as keyof Options].type, value);
  }
  return options;
}

/** Parses settings by a table of types and defaults, and rejects unknown keys. `what` is a setting's noun in errors. */
export function parseSettings<Settings extends object>(
  what: string,
  given: Partial<Settings>,
  table: { [Name in keyof Settings]: [type: OptionType | undefined, defaultValue: Settings[Name]] },
): Settings {
  requireRecord(`The set of ${what}s`, given, "an object");
  refuseUnknownKeys(given, Object.keys(table), what);
  const entries = (Object.keys(table) as (keyof Settings & string)[]).map((name) => {
    const [type, defaultValue] = table[name];
    const value = given[name];
    return [name, value === undefined ? defaultValue : type ? parseValue(name, type, value) : value];
  });
  return Object.fromEntries(entries);
}
