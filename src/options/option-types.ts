// The types of value that an option can take. Each type also parses its value from text, as typed in a flag or a file.
import * as z from "zod/mini";
import { isList } from "../base/errors.js";

/** A constant, or a straight line from the start of a run to its end. */
export type Schedule = number | { readonly from: number; readonly to: number };

export interface OptionType<Value = unknown> {
  /** A zod schema. Its type is written out so that the published declarations do not import zod. */
  readonly schema: { safeParse(value: unknown): { success: true; data: Value } | { success: false } };
  /** Describes a valid value. It completes the error message "it must be …". */
  readonly expected: string;
  /** The value's placeholder in the help text. A boolean flag has none. */
  readonly placeholder?: string;
}

const NUMBER = /^[-+]?(\d+(_\d+)*\.?(\d+(_\d+)*)?|\.\d+)(e[-+]?\d+)?$/i;

/** Reads `1e6`, `3e-4` and `1_000_000`. Any other text is returned unchanged, so that the schema rejects it. */
export function readNumber(text: string): number | string {
  const plain = text.trim().replace("−", "-");
  return NUMBER.test(plain) ? Number(plain.replaceAll("_", "")) : text;
}

const zodOf = <Value>({ schema }: OptionType<Value>): z.ZodMiniType<Value> => schema as z.ZodMiniType<Value>;

/** Returns a schema that converts a string with `read` before it validates. */
function fromText<Value>(read: (text: string) => unknown, schema: z.ZodMiniType<Value>): z.ZodMiniType<Value> {
  return z.pipe(
    z.transform((value: unknown) => (typeof value === "string" ? read(value) : value)),
    schema,
  );
}

export function number(expected: string, accepts: (value: number) => boolean): OptionType<number> {
  return { schema: fromText(readNumber, z.number().check(z.refine(accepts))), expected, placeholder: "number" };
}

export function whole(least: number, most = Number.MAX_SAFE_INTEGER): OptionType<number> {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  const integer = number(
    `a whole number ${range}`,
    (value) => Number.isInteger(value) && value >= least && value <= most,
  );
  // Counts are printed with commas, as in 20,000, so that form is accepted too.
  const ungroup = (text: string): string => (/^[1-9]\d{0,2}(,\d{3})+$/.test(text) ? text.replaceAll(",", "") : text);
  return { schema: fromText(ungroup, zodOf(integer)), expected: integer.expected, placeholder: "n" };
}

export const anyNumber: OptionType<number> = number("a number", () => true);
export const positive: OptionType<number> = number("a number above 0", (value) => value > 0);
export const nonNegative: OptionType<number> = number("a number of at least 0", (value) => value >= 0);
export const fraction: OptionType<number> = number("a number from 0 to 1", (value) => value >= 0 && value <= 1);

/** A constant, or `{ from, to }`. The ends have their own type, since one may be 0 where a constant may not. */
export function schedule(constant: OptionType<number>, end = constant): OptionType<Schedule> {
  const read = (text: string): unknown => {
    const [from, to, extra] = text.split("..");
    return to === undefined || extra !== undefined || to.startsWith(".") ? text : { from, to };
  };
  return {
    schema: fromText(read, z.union([zodOf(constant), z.strictObject({ from: zodOf(end), to: zodOf(end) })])),
    expected: `${constant.expected}, or a schedule { from, to }, typed as from..to`,
    placeholder: "x|x..y",
  };
}

export function oneOf<Name extends string>(...names: Name[]): OptionType<Name> {
  const schema = fromText((text) => text.trim().toLowerCase(), z.enum(names));
  return { schema, expected: names.map((name) => `"${name}"`).join(" or "), placeholder: names.join("|") };
}

export function orWord<Word extends string, Value>(word: Word, type: OptionType<Value>): OptionType<Word | Value> {
  return {
    schema: z.union([zodOf(oneOf(word)), zodOf(type)]),
    expected: `${type.expected}, or "${word}"`,
    placeholder: `${type.placeholder}|${word}`,
  };
}

export const flag: OptionType<boolean> = {
  schema: fromText(
    (text) => (/^(true|yes|on)$/i.test(text) ? true : /^(false|no|off)$/i.test(text) ? false : text),
    z.boolean(),
  ),
  expected: "true or false",
};

/** A list of `least` to `most` items. As text it is `1,2` or `[1, 2]`, and an empty list is `none`. */
export function listOf<Item>(
  item: OptionType<Item>,
  most: number,
  expected: string,
  placeholder: string,
  least = 0,
): OptionType<readonly Item[]> {
  const read = (value: unknown): unknown => {
    if (typeof value !== "string") return isList(value) ? Array.from(value) : [value];
    return /^(none|\[\])$/i.test(value) ? [] : value.replace(/^\[(.*)\]$/, "$1").split(",");
  };
  return {
    schema: z.pipe(z.transform(read), z.array(zodOf(item)).check(z.minLength(least), z.maxLength(most))),
    expected,
    placeholder,
  };
}
