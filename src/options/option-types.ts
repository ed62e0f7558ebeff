// The kinds of value that an option takes. Each also reads the text that a person types for it, in a flag or a file.
import * as z from "zod/mini";
import { isList } from "../base/errors.js";

export interface OptionType {
  readonly schema: z.ZodMiniType;
  /** What a value must be, to end the sentence "it must be …". */
  readonly expected: string;
  /** How help shows the value; absent for a switch. */
  readonly placeholder?: string;
}

const NUMBER = /^[-+]?(\d+(_\d+)*\.?(\d+(_\d+)*)?|\.\d+)(e[-+]?\d+)?$/i;

/** Reads `1e6`, `3e-4` and `1_000_000`. Other text stays text, for the schema to refuse. */
export function readNumber(text: string): number | string {
  const plain = text.trim().replace("−", "-");
  return NUMBER.test(plain) ? Number(plain.replaceAll("_", "")) : text;
}

function typed(read: (text: string) => unknown, schema: z.ZodMiniType): z.ZodMiniType {
  return z.pipe(
    z.transform((value: unknown) => (typeof value === "string" ? read(value) : value)),
    schema,
  );
}

export function number(expected: string, accepts: (value: number) => boolean): OptionType {
  return { schema: typed(readNumber, z.number().check(z.refine(accepts))), expected, placeholder: "number" };
}

export function whole(least: number, most = Number.MAX_SAFE_INTEGER): OptionType {
  const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
  const { schema, expected } = number(
    `a whole number ${range}`,
    (value) => Number.isInteger(value) && value >= least && value <= most,
  );
  // 20,000 is how a count is printed.
  const ungroup = (text: string): string => (/^[1-9]\d{0,2}(,\d{3})+$/.test(text) ? text.replaceAll(",", "") : text);
  return { schema: typed(ungroup, schema), expected, placeholder: "n" };
}

export const anyNumber: OptionType = number("a number", () => true);
export const positive: OptionType = number("a number above 0", (value) => value > 0);
export const nonNegative: OptionType = number("a number of at least 0", (value) => value >= 0);
export const fraction: OptionType = number("a number from 0 to 1", (value) => value >= 0 && value <= 1);

/** A constant, or a line between two ends. A line may end at 0 even where a constant 0 would make no sense. */
export function schedule(constant: OptionType, end: OptionType = constant): OptionType {
  const read = (text: string): unknown => {
    const [from, to, extra] = text.split("..");
    return to === undefined || extra !== undefined || to.startsWith(".") ? text : { from, to };
  };
  return {
    schema: typed(read, z.union([constant.schema, z.strictObject({ from: end.schema, to: end.schema })])),
    expected: `${constant.expected}, or a schedule { from, to }, typed as from..to`,
    placeholder: "x|x..y",
  };
}

export function oneOf(...names: [string, ...string[]]): OptionType {
  const schema = typed((text) => text.trim().toLowerCase(), z.enum(names));
  return { schema, expected: names.map((name) => `"${name}"`).join(" or "), placeholder: names.join("|") };
}

export function orWord(word: string, { schema, expected, placeholder }: OptionType): OptionType {
  return {
    schema: z.union([oneOf(word).schema, schema]),
    expected: `${expected}, or "${word}"`,
    placeholder: `${placeholder}|${word}`,
  };
}

export const flag: OptionType = {
  schema: typed(
    (text) => (/^(true|yes|on)$/i.test(text) ? true : /^(false|no|off)$/i.test(text) ? false : text),
    z.boolean(),
  ),
  expected: "true or false",
};

/** Typed as `1,2` or `[1, 2]`, or as `none` when it is empty. */
export function listOf(item: OptionType, most: number, expected: string, placeholder: string): OptionType {
  const read = (value: unknown): unknown => {
    if (typeof value !== "string") return isList(value) ? Array.from(value) : [value];
    return /^(none|\[\])$/i.test(value) ? [] : value.replace(/^\[(.*)\]$/, "$1").split(",");
  };
  return { schema: z.pipe(z.transform(read), z.array(item.schema).check(z.maxLength(most))), expected, placeholder };
}
