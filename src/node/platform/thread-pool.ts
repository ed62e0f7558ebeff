import { Worker } from "node:worker_threads";
import { messageOf, PolicygradError } from "../../base/errors.js";
import type { Workbench } from "../../learner/tasks.js";
import type { Team, Workshop } from "../../parallel/platform.js";
import { builtFile } from "../files/files.js";
import { ContentionMonitor } from "./contention-monitor.js";
import { announce, awaitChange, claimTasks, createBoard, Place, postFailure, readFailure } from "./control-block.js";
import type { Posting } from "./learning-worker.js";

// All in milliseconds.
/** A run of small networks gets its helpers only once it has lasted this long. */
const SHORT_RUN = 300;
/** A task takes milliseconds, so a helper that has had one for this long is dead. */
const LOST = 60_000;

/** This thread and its helpers. Where the cores turn out to be taken, it works alone for a while. */
export class ThreadTeam implements Team {
  /** How many tasks the helpers have done. */
  helped = 0;
  readonly helpers: Worker[] = [];
  private readonly board = createBoard();
  private readonly exits: Promise<unknown>[] = [];
  private aloneUntil: number;
  private readonly crowding = new ContentionMonitor();

  constructor(
    private readonly own: Workbench,
    private readonly workshop: Workshop,
  ) {
    this.aloneUntil = workshop.urgent ? 0 : performance.now() + SHORT_RUN;
  }

  run(job: number, tasks: number): void {
    const { board, own } = this;
    const started = performance.now();
    this.requireSound();
    if (tasks === 1 || started < this.aloneUntil) {
      for (let task = 0; task < tasks; task++) own.perform(job, task);
      return;
    }
    if (this.helpers.length === 0) this.startHelpers();
    Atomics.store(board, Place.done, 0);
    Atomics.store(board, Place.tasks, tasks);
    for (let task = 0; task < tasks; task++) Atomics.store(board, Place.slots + task, job);
    announce(board, Place.round, 1, Place.sleepers);
    const claimed = claimTasks(board, own, 0, this.helpers.length + 1);
    for (let done = Atomics.load(board, Place.done); done < tasks - claimed; done = Atomics.load(board, Place.done)) {
      awaitChange(board, Place.done, done, Place.waiting, 100);
      if (Atomics.load(board, Place.done) === done && performance.now() - started > LOST)
        postFailure(board, "it stopped answering.");
      this.requireSound();
    }
    this.helped += tasks - claimed;
    const ended = performance.now();
    if (this.helped > 0) this.aloneUntil = ended + this.crowding.afterJob(started, ended);
  }

  /** A run that was over before its helpers had started does not wait for them: they will leave its memory alone. */
  async close(): Promise<void> {
    dismiss(this.board);
    if (Atomics.load(this.board, Place.started) === 0) return;
    for (const helper of this.helpers) helper.ref();
    await Promise.all(this.exits);
  }

  private startHelpers(): void {
    const { board } = this;
    const { arena, spec, options, modelsAddress, benchAddresses } = this.workshop;
    const common = {
      board,
      threads: benchAddresses.length + 1,
      module: arena.module,
      memory: arena.memory,
      blas: arena.usesBlas === true,
      spec,
      options,
      modelsAddress,
    };
    for (const [index, benchAddress] of benchAddresses.entries()) {
      const workerData: Posting = { ...common, thread: index + 1, benchAddress };
      const helper = new Worker(builtFile("learning-worker.cjs"), { workerData, execArgv: [] });
      helper.on("error", (error) => postFailure(board, messageOf(error)));
      this.exits.push(
        new Promise((resolve) => helper.once("exit", resolve)).then(() => postFailure(board, "it ended.")),
      );
      helper.unref();
      this.helpers.push(helper);
    }
    if (staffed.size === 0) process.once("exit", dismissAll);
    staffed.add(board);
    Promise.all(this.exits).then(() => staffed.delete(board) && staffed.size === 0 && process.off("exit", dismissAll));
  }

  private requireSound(): void {
    if (Atomics.load(this.board, Place.failure) > 0)
      throw new PolicygradError(`A learning thread failed: ${readFailure(this.board)}`);
  }
}

/** The boards that still have helpers. */
const staffed = new Set<Int32Array>();

function dismiss(board: Int32Array): void {
  Atomics.store(board, Place.tasks, -1);
  announce(board, Place.round, 1, Place.sleepers);
}

/** Node aborts if it ends a thread that is loading a native library, so an exit waits for that moment to pass. */
function dismissAll(): void {
  for (const board of staffed) {
    dismiss(board);
    for (let turn = 0; turn < 2000 && Atomics.load(board, Place.loading) > 0; turn++)
      Atomics.wait(board, Place.loading, Atomics.load(board, Place.loading), 1);
  }
}
