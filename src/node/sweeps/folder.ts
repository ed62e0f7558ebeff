// A sweep's folder, which `docs/sweeps.md` specifies.
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { PolicygradError, UsageError } from "../../base/errors.js";
import type { TrialResult } from "../../sweeps/ranking.js";
import { makeFolder, writeAtomically, writeOutput } from "../files/files.js";
import { fromBase64, type TrialOutcome } from "../jobs/jobs.js";
import { isEmptyFolder, lockFolder } from "../runs/lock.js";
import { type RunRecord, writeRunRecord } from "../runs/record.js";

const MARK = "sweep.id";
const RUN_FILES =
  /^((policy|best|checkpoint|snapshots\/\d+)\.safetensors|progress\.csv|events\.out\.tfevents\.[\w.]+)$/;

export type ScoreOrError = Pick<TrialResult, "score" | "error">;

export class SweepFolder {
  private constructor(
    readonly path: string,
    /** Tells this sweep's jobs from those of another on the same queue. */
    readonly id: string,
    readonly release: () => void,
  ) {}

  /** Takes a folder that is new, empty, or an earlier sweep's. */
  static async open(path: string): Promise<SweepFolder> {
    const mark = join(path, MARK);
    if (existsSync(path) && !existsSync(mark) && !isEmptyFolder(path))
      throw new UsageError(`${path} already exists, and is not a sweep's folder. Choose another --out.`);
    makeFolder(path);
    const release = await lockFolder(path);
    if (!existsSync(mark)) writeAtomically(mark, randomUUID());
    return new SweepFolder(path, readFileSync(mark, "utf8").trim(), release);
  }

  runFolder(trial: string): string {
    return join(this.path, "trials", trial);
  }

  /** A trial counts as done once its score is written, which comes last. */
  readScore(trial: string): number | undefined {
    const path = `${this.runFolder(trial)}.json`;
    return existsSync(path) && existsSync(this.runFolder(trial))
      ? JSON.parse(readFileSync(path, "utf8")).score
      : undefined;
  }

  writeResult(trial: string, result: ScoreOrError): void {
    writeOutput(`${this.runFolder(trial)}.json`, `${JSON.stringify(result)}\n`);
  }

  /** Makes a run folder of what a worker sent. */
  storeRun(trial: string, record: RunRecord, files: TrialOutcome["files"] = {}): void {
    const folder = this.runFolder(trial);
    const stray = Object.keys(files).find((name) => !RUN_FILES.test(name));
    if (stray) throw new PolicygradError(`A worker sent the file ${JSON.stringify(stray)}, which is no part of a run.`);
    rmSync(folder, { recursive: true, force: true });
    for (const [name, content] of Object.entries(files)) writeOutput(join(folder, name), fromBase64(content));
    writeRunRecord(folder, record);
  }
}
