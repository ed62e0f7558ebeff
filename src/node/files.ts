import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { messageOf, PolicygradError, UsageError } from "../base/errors.js";

/** Reads a file that the user named, unless it is past `limit` bytes. */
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

/** The path of one of this package's built files. */
export function builtFile(name: string): string {
  return join(createRequire(import.meta.url).resolve("policygrad/package.json"), "../dist", name);
}

export const DRAFT = ".partial";

export function isDraft(name: string): boolean {
  return name.endsWith(DRAFT);
}

/** Writes beside `path`, and returns how to put that in its place. A kill or a full disk leaves the earlier file whole. */
export function writeDraft(path: string, content: Uint8Array | string): () => void {
  const attempt = (work: () => void): void => {
    try {
      work();
    } catch (error) {
      if (lstatSync(path + DRAFT, { throwIfNoEntry: false })?.isFile()) rmSync(path + DRAFT);
      throw new PolicygradError(`Could not write ${path}: ${messageOf(error)}`);
    }
  };
  attempt(() => writeFileSync(path + DRAFT, content, { flush: true }));
  return () => attempt(() => renameSync(path + DRAFT, path));
}

export function writeAtomically(path: string, content: Uint8Array | string): void {
  writeDraft(path, content)();
}

/** An earlier output of the same kind may be replaced, but not a file that only happens to have the name. */
export function requireReplaceable(path: string, what: string, isOurs: (start: string) => boolean): void {
  const found = statSync(path, { throwIfNoEntry: false });
  if (!found || (found.isFile() && (found.size === 0 || isOurs(readFileSync(path, "latin1").slice(0, 200))))) return;
  throw new UsageError(`${path} already exists, and is not an earlier ${what}. Choose another --out.`);
}

export function writeOutput(path: string, content: Uint8Array | string): void {
  mkdirSync(dirname(path), { recursive: true });
  writeAtomically(path, content);
}
