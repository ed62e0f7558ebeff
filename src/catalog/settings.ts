import { isList, mustBe, UsageError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";

/** The options of the environments that mirror Gymnasium. */
export interface StartOptions {
  /** The internal state that every episode starts in, instead of a random one. */
  start?: ArrayLike<number>;
}

export function readStart(name: string, options: StartOptions, state: readonly string[]): number[] | undefined {
  refuseUnknownKeys(options, ["start"], `${name} option`);
  const { start } = options;
  if (start === undefined) return undefined;
  if (isList(start) && start.length === state.length && Array.from(start).every(Number.isFinite))
    return Array.from(start);
  throw new UsageError(mustBe(`${name} option start`, start, `the numbers [${state.join(", ")}]`));
}
