// Writing files and making folders.
import { existsSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import stubbornFs from "stubborn-fs";
import { messageOf, PolicygradError, UsageError } from "../../base/errors.js";

export { builtFile } from "./built-file.js";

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

/** Writes beside `path`, and returns how to put that in its place. A kill or a full disk leaves the earlier file whole. */
export function writeTemporary(path: string, content: Uint8Array | string): () => void {
  const draft = path + TEMPORARY_SUFFIX;
  const orDiscard = (work: () => void): void =>
    attempt(`write ${path}`, () => {
      try {
        work();
      } catch (error) {
        // The first failure is the one to report. A draft that cannot be removed is replaced by the next write.
        stubbornFs.attempt.unlinkSync(draft);
        throw error;
      }
    });
  orDiscard(() => writeFileSync(draft, content, { flush: true }));
  return () => orDiscard(() => stubbornFs.retry.renameSync({ timeout: RENAME_RETRY_MILLISECONDS })(draft, path));
}

export function writeAtomically(path: string, content: Uint8Array | string): void {
  writeTemporary(path, content)();
}

/** An earlier output of the same kind may be replaced, but not a file that only happens to have the name. */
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
