import { join } from "node:path";
import type { Yielder } from "../../base/yielder.js";
import { writePolicy } from "../../policy/file.js";
import type { PolicyData } from "../../policy/spec.js";
import type { BestPolicyTracker } from "../../training/best-policy.js";
import { type Checkpoint, writeCheckpoint } from "../../training/checkpoint.js";
import type { Report } from "../../training/progress.js";
import type { Trainer } from "../../training/trainer.js";
import { captureTrainer } from "../../training/trainer-state.js";
import { attempt, writeAtomically, writeOutput, writeTemporary } from "../files/write.js";
import { EventLog } from "./event-log.js";
import type { RunFolder } from "./folder.js";
import { ProgressLog, type Row } from "./progress-log.js";

// All in milliseconds.
/** The run is copied in memory this often, so that one that is cut short in mid-update loses next to nothing. */
const CAPTURE_EVERY = 100;
const SAVE_EVERY = 2000;
/** Both are done less often where they would take more than this share of the time. */
const SHARE_OF_TIME = 1 / 200;

/** Each of the first 2,000 updates is logged. After that, each doubling of their number adds 1,000 rows. */
const ROWS_PER_DOUBLING = 1000;
const MAX_METRICS = 200;

/** Keeps a run's folder up to date: its logs, policies, snapshots and checkpoint. */
export class Recorder {
  /** The latest state between two updates. */
  captured: Checkpoint | undefined;
  /** What `best.safetensors` holds, if this recorder wrote it. */
  private storedBest: PolicyData | undefined;
  private logs: { progress: ProgressLog; events: EventLog } | undefined;
  private readonly metrics = new Set<string>();
  private readonly firstSteps: number;
  private steps: number;
  private captureAt = 0;
  private saveAt: number;

  constructor(
    private readonly folder: RunFolder,
    private readonly trainer: Trainer,
    private readonly bestPolicy: BestPolicyTracker,
    /** The fingerprint of the environment's code. */
    private readonly code: string | undefined,
  ) {
    this.steps = this.firstSteps = trainer.progress.steps;
    this.saveAt = performance.now() + this.saveInterval(0);
  }

  /** Returns the evaluation's mean return, if there was one. */
  async afterUpdate(report: Report, yielder: Yielder): Promise<number | undefined> {
    const evalReturn = await this.bestPolicy.afterUpdate(report, yielder);
    const stride = 2 ** (31 - Math.clz32(Math.max(1, report.update / ROWS_PER_DOUBLING)));
    if (report.update % stride === 0 || evalReturn !== undefined || this.trainer.finished) this.log(report, evalReturn);
    this.snapshot(report.steps);
    const now = performance.now();
    if (now >= this.captureAt || now >= this.saveAt) {
      await this.capture();
      this.captureAt = now + Math.max(CAPTURE_EVERY, (performance.now() - now) / SHARE_OF_TIME);
    }
    if (now >= this.saveAt) {
      this.save();
      this.saveAt = now + this.saveInterval(performance.now() - now);
    }
    return evalReturn;
  }

  async capture(): Promise<void> {
    const { bestPolicy } = this;
    this.captured = { ...(await captureTrainer(this.trainer, bestPolicy)), best: bestPolicy.policy, code: this.code };
  }

  /** The checkpoint is written last. If the process dies before that, the resumed run writes the other files again. */
  save(): void {
    const { folder, captured, logs } = this;
    if (!captured) return;
    // A save that fails or is interrupted must not be repeated: a checkpoint beyond lost rows would leave a gap in the logs.
    this.captured = undefined;
    attempt(`write the logs in ${folder.path}`, () => {
      logs?.progress.flush();
      logs?.events.flush();
    });
    const commit = writeTemporary(folder.file("checkpoint"), writeCheckpoint(captured));
    const { policy, best = policy } = captured;
    if (best !== this.storedBest) writeAtomically(folder.file("best"), writePolicy(best));
    writeAtomically(folder.file("policy"), writePolicy(policy));
    commit();
    this.storedBest = best;
    this.captured = captured;
  }

  private saveInterval(cost: number): number {
    const { checkpointEvery } = this.trainer.options;
    return checkpointEvery === "auto" ? Math.max(SAVE_EVERY, cost / SHARE_OF_TIME) : 1000 * checkpointEvery;
  }

  private log(
    { metrics, totalSteps: _total, gamesAgainstRandom: _games, ...figures }: Report,
    evalReturn: number | undefined,
  ): void {
    const { folder, firstSteps } = this;
    const row: Row = Object.assign({ steps: 0 }, figures, { evalReturn: evalReturn ?? null });
    for (const name in metrics) {
      if (this.metrics.size < MAX_METRICS) this.metrics.add(name);
      if (this.metrics.has(name)) row[`metrics.${name.replace(/\p{Cc}/gu, " ")}`] = metrics[name];
    }
    this.logs ??= {
      progress: new ProgressLog(folder.file("progress"), firstSteps),
      events: new EventLog(folder.path, firstSteps),
    };
    this.logs.progress.add(row);
    this.logs.events.add(figures.steps, row);
  }

  /** Saves the policy at evenly spaced step counts, for use as difficulty levels. */
  private snapshot(steps: number): void {
    const { options, learner } = this.trainer;
    const mark = (at: number): number => Math.floor(options.snapshots * Math.min(at / options.steps, 1));
    const due = mark(steps) > mark(this.steps);
    this.steps = steps;
    if (!due) return;
    const folder = this.folder.file("snapshots");
    writeOutput(join(folder, `${`${steps}`.padStart(12, "0")}.safetensors`), writePolicy(learner.savePolicy()));
  }
}
