import { readFileSync, statSync } from "node:fs";
import { messageOf, UsageError } from "../../base/errors.js";

/** Reads a file that the user named. It throws a `UsageError` if the file is missing or larger than `limit` bytes. */
export function readUserFile(path: string, what: string, limit: number): Uint8Array {
  let size: number;
  try {
    size = statSync(path).size;
    if (size <= limit) return readFileSync(path);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    throw new UsageError(
      missing ? `There is no ${what} ${path}.` : `Could not read the ${what} ${path}: ${messageOf(error)}`,
    );
  }
  throw new UsageError(`The ${what} ${path} has ${size} bytes, and the limit is ${Math.round(limit / 2 ** 20)} MiB.`);
}

export function readUserText(path: string, what: string, limit: number): string {
  return new TextDecoder().decode(readUserFile(path, what, limit));
}
