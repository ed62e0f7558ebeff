// Writing files and making folders.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import stubbornFs from "stubborn-fs";
import { messageOf, PolicygradError, UsageError } from "../../base/errors.js";

export const TEMPORARY_SUFFIX = ".partial";

/** Windows refuses to rename a file while another program, such as an antivirus, has it or its target open. */
const RENAME_RETRY_MILLISECONDS = 5000;

/** Does `work`, and turns its failure into one line: "Could not `action`: the cause". */
export function attempt<Result>(action: string, work: () => Result): Result {
  try {
    return work();
  } catch (error) {
    throw new PolicygradError(`Could not ${action}: ${messageOf(error)}`);
  }
}

/** Makes a folder and any missing parents. Returns false if something was at `path` already. */
export function makeFolder(path: string): boolean {
  // Node's recursive mkdir reports a read-only disk as ENOENT, so each level is made by a call of its own.
  const make = (folder: string): boolean => {
    if (existsSync(folder)) return false;
    if (dirname(folder) !== folder) make(dirname(folder));
    try {
      mkdirSync(folder);
      return true;
    } catch (error) {
      // Another process may have made it meanwhile.
      if (existsSync(folder)) return false;
      throw error;
    }
  };
  return attempt(`make the folder ${path}`, () => make(path));
}

/**
 * Writes to a temporary file, and returns a function that renames it to `path`. If the process is killed or the disk is
 * full, the earlier file stays intact.
 */
export function writeTemporary(path: string, content: Uint8Array | string): () => void {
  const temporary = path + TEMPORARY_SUFFIX;
  const orDiscard = (work: () => void): void =>
    attempt(`write ${path}`, () => {
      try {
        work();
      } catch (error) {
        // The first error is the one to report. If the temporary file cannot be removed, the next write replaces it.
        stubbornFs.attempt.unlinkSync(temporary);
        throw error;
      }
    });
  orDiscard(() => writeFileSync(temporary, content, { flush: true }));
  return () => orDiscard(() => stubbornFs.retry.renameSync({ timeout: RENAME_RETRY_MILLISECONDS })(temporary, path));
}

export function writeAtomically(path: string, content: Uint8Array | string): void {
  writeTemporary(path, content)();
}

/** Throws if `path` exists and is not an earlier output of the same kind, which `isOurs` judges by its start. */
export function requireReplaceable(path: string, what: string, isOurs: (start: string) => boolean): void {
  if (!existsSync(path)) return;
  const start = attempt(`read ${path}`, () => statSync(path).isFile() && readFileSync(path, "latin1").slice(0, 200));
  if (start === "" || (start && isOurs(start))) return;
  throw new UsageError(`${path} already exists, and is not an earlier ${what}. Choose another --out.`);
}

export function writeOutput(path: string, content: Uint8Array | string): void {
  makeFolder(dirname(path));
  writeAtomically(path, content);
}
