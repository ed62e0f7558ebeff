// A run folder and its files, which `docs/run-folder.md` specifies.
import { existsSync, readdirSync, rmdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { messageOf, PolicygradError, UsageError } from "../../base/errors.js";
import { readPolicy } from "../../policy/file.js";
import { type Checkpoint, readCheckpoint } from "../../training/checkpoint.js";
import { readUserFile } from "../files/read.js";
import { makeFolder, TEMPORARY_SUFFIX } from "../files/write.js";
import { isEmptyFolder, lockFolder } from "./lock.js";
import { RUN_FILE, requireRunRecord } from "./record.js";

export const Files = {
  policy: "policy.safetensors",
  best: "best.safetensors",
  start: "start.safetensors",
  opponent: "opponent.safetensors",
  checkpoint: "checkpoint.safetensors",
  progress: "progress.csv",
  snapshots: "snapshots",
} as const;

const SIZE_LIMIT = 2 ** 31 - 1;

/** A folder that this process alone may write to, until it releases it. */
export class RunFolder {
  private constructor(
    readonly path: string,
    readonly release: () => void,
    private readonly made = false,
  ) {}

  /** Locks `wanted`, or else the first free `runs/NAME-N`. The folder must be new or empty. */
  static async claim(wanted: string | undefined, name: string): Promise<RunFolder> {
    for (let number = 1; ; number++) {
      const path = wanted ?? join("runs", `${name.replace(/[^\p{L}\p{N}_-]+/gu, "-").slice(0, 60)}-${number}`);
      const made = makeFolder(path);
      if (made || (wanted && isEmptyFolder(path))) {
        const release = await lockFolder(path);
        if (isEmptyFolder(path)) return new RunFolder(path, release, made);
        release();
      }
      if (!wanted) continue;
      const resumable = existsSync(join(path, RUN_FILE)) ? ", or go on with it by policygrad resume" : "";
      throw new UsageError(
        `${wanted} already exists, and a run never overwrites anything. Choose another --out${resumable}.`,
      );
    }
  }

  static async reopen(path: string): Promise<RunFolder> {
    requireRunRecord(path);
    return new RunFolder(path, await lockFolder(path));
  }

  file(name: keyof typeof Files): string {
    return join(this.path, Files[name]);
  }

  /** Returns undefined if the run was killed before its first save was complete. */
  readCheckpoint(): Checkpoint | undefined {
    const path = this.file("checkpoint");
    if (existsSync(path)) {
      const checkpoint = readStored(path, "checkpoint", readCheckpoint);
      // Format version 1 stores the best policy only in best.safetensors, and not in the checkpoint.
      const bestIsSeparate =
        !checkpoint.best && checkpoint.arrays["selection.best"]?.[0] > 0 && existsSync(this.file("best"));
      return bestIsSeparate
        ? { ...checkpoint, best: readStored(this.file("best"), "policy file", readPolicy) }
        : checkpoint;
    }
    if (!existsSync(this.file("policy")) || existsSync(path + TEMPORARY_SUFFIX)) return undefined;
    throw new PolicygradError(
      `${path} is missing, and starting again would replace the run's policy. Train a new run with --start-from.`,
    );
  }

  /** Releases the folder, and removes the run's files if no policy was saved, so that the same command can run again. */
  abandon(): void {
    this.release();
    if (existsSync(this.file("policy"))) return;
    for (const path of [join(this.path, RUN_FILE), this.file("start"), this.file("opponent")])
      rmSync(path, { force: true });
    if (this.made && readdirSync(this.path).length === 0) rmdirSync(this.path);
  }
}

/** Reads and parses a stored file, and adds its path to any parsing error. */
export function readStored<Value>(path: string, what: string, read: (bytes: Uint8Array) => Value): Value {
  const bytes = readUserFile(path, what, SIZE_LIMIT);
  try {
    return read(bytes);
  } catch (error) {
    throw new PolicygradError(`${path}: ${messageOf(error)}`);
  }
}
