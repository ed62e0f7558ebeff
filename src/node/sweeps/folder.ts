// A sweep's folder, which `docs/sweeps.md` specifies.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PolicygradError, UsageError } from "../../base/errors.js";
import type { TrialResult } from "../../sweeps/ranking.js";
import { makeFolder, writeAtomically, writeOutput } from "../files/write.js";
import type { TrialOutcome } from "../jobs/jobs.js";
import { isEmptyFolder, lockFolder } from "../runs/lock.js";
import { type RunRecord, writeRunRecord } from "../runs/record.js";

const ID_FILE = "sweep.id";
const RUN_FILES =
  /^((policy|best|checkpoint|snapshots\/\d+)\.safetensors|progress\.csv|events\.out\.tfevents\.[\w.]+)$/;

export type ScoreOrError = Pick<TrialResult, "score" | "error">;

export class SweepFolder {
  private constructor(
    readonly path: string,
    /** Distinguishes this sweep's jobs from those of another sweep on the same queue. */
    readonly id: string,
    readonly release: () => void,
  ) {}

  /** Locks a folder that is new, empty, or an earlier sweep's. */
  static async open(path: string): Promise<SweepFolder> {
    const idFile = join(path, ID_FILE);
    if (existsSync(path) && !existsSync(idFile) && !isEmptyFolder(path))
      throw new UsageError(`${path} already exists, and is not a sweep's folder. Choose another --out.`);
    makeFolder(path);
    const release = await lockFolder(path);
    if (!existsSync(idFile)) writeAtomically(idFile, randomUUID());
    return new SweepFolder(path, readFileSync(idFile, "utf8").trim(), release);
  }

  runFolder(trial: string): string {
    return join(this.path, "trials", trial);
  }

  /** Returns undefined for an unfinished trial. The score is the last thing that a trial writes. */
  readScore(trial: string): number | undefined {
    const folder = this.runFolder(trial);
    if (!existsSync(folder) || !existsSync(`${folder}.json`)) return undefined;
    return JSON.parse(readFileSync(`${folder}.json`, "utf8")).score;
  }

  writeResult(trial: string, result: ScoreOrError): void {
    writeOutput(`${this.runFolder(trial)}.json`, `${JSON.stringify(result)}\n`);
  }

  /** Writes the files that a queue worker sent as the trial's run folder. */
  storeRun(trial: string, record: RunRecord, files: TrialOutcome["files"] = {}): void {
    const folder = this.runFolder(trial);
    const unexpected = Object.keys(files).find((name) => !RUN_FILES.test(name));
    if (unexpected)
      throw new PolicygradError(`A worker sent the file ${JSON.stringify(unexpected)}, which is no part of a run.`);
    rmSync(folder, { recursive: true, force: true });
    for (const [name, content] of Object.entries(files))
      writeOutput(join(folder, name), Uint8Array.fromBase64(content));
    writeRunRecord(folder, record);
  }
}
