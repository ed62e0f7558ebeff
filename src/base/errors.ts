/** An error whose message is complete enough to show to a user. Its `cause`, if any, was thrown by the user's code. */
export class PolicygradError extends Error {
  override name = "PolicygradError";
}

/** A wrong option or argument, refused before any work is done. */
export class UsageError extends PolicygradError {
  override name = "UsageError";
}

/** An environment broke its contract, or threw. */
export class EnvironmentError extends PolicygradError {
  override name = "EnvironmentError";
}

/** A value that does not fit its space. */
export class SpaceError extends PolicygradError {
  override name = "SpaceError";
}

/** Formats a value for an error message: shortened, and with its type visible. */
export function show(value: unknown, depth = 2): string {
  if (typeof value === "string") return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}…` : value);
  if (typeof value === "function") return "a function";
  if (typeof value === "bigint") return `${value}n`;
  if (typeof value !== "object" || value === null) return String(value);
  if (value instanceof Promise) return "a promise";
  if (depth === 0) return "…";
  const items = isList(value)
    ? Array.from({ length: Math.min(value.length, 9) }, (_, index) => show(value[index], depth - 1))
    : Object.entries(value).map(([key, item]) => `${key}: ${show(item, depth - 1)}`);
  const text = (items.length > 8 ? [...items.slice(0, 8), "…"] : items).join(", ");
  return isList(value) ? `[${text}]` : `{ ${text} }`;
}

export function isList(value: unknown): value is ArrayLike<unknown> {
  return Array.isArray(value) || (ArrayBuffer.isView(value) && "length" in value);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !isList(value);
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : show(error);
}

/** The standard sentence for a bad value: "reward is NaN, but it must be a finite number." */
export function mustBe(field: string, value: unknown, expected: string): string {
  return `${field} is ${show(value)}, but it must be ${expected}.`;
}

export function damaged(reason: string): PolicygradError {
  return new PolicygradError(`The file is damaged: ${reason}.`);
}
