import { Worker } from "node:worker_threads";
import { messageOf, PolicygradError } from "../../base/errors.js";
import type { LearningArena } from "../../kernels/learning-arena.js";
import type { ThreadPoolSettings } from "../../parallel/platform.js";
import type { Task, Thread, ThreadPool } from "../../parallel/thread-pool.js";
import { builtFile } from "../files/built-file.js";
import { ContentionMonitor } from "./contention-monitor.js";
import {
  addAndNotify,
  Control,
  claimTasks,
  createControlBlock,
  postError,
  readError,
  waitForChange,
} from "./control-block.js";
import { createTaskChannel, TaskWriter } from "./task-channel.js";

/** Starting a thread takes about this many milliseconds of CPU time, so it waits until as much work could have been shared. */
const START_COST = 150;
/** A worker is dead if a task outlasts this many waits of 100 ms. They are counted, so that a suspended process does not seem stuck. */
const MAX_WAITS = 600;

export interface WorkerData extends ThreadPoolSettings {
  readonly kernels: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly control: Int32Array;
  readonly channel: Float64Array;
  readonly index: number;
}

/** The main thread and some worker threads. While other programs use the cores, the main thread works alone. */
export class WorkerThreadPool implements ThreadPool {
  readonly threads: number;
  readonly workers: Worker[] = [];
  /** How many tasks the workers have run. */
  workerTasks = 0;
  private readonly main: Thread;
  private readonly control = createControlBlock();
  private readonly channel = createTaskChannel();
  private readonly writer = new TaskWriter(this.channel, this.workers);
  private readonly contention = new ContentionMonitor();
  private readonly exits: Promise<unknown>[] = [];
  private singleThreadedUntil = 0;
  /** The time that the main thread has spent alone on tasks that it could have shared. */
  private sharableTime = 0;

  constructor(
    arena: LearningArena,
    private readonly settings: ThreadPoolSettings,
  ) {
    this.threads = settings.threads;
    this.main = { index: 0, arena };
  }

  run<Args extends object>(task: Task<Args>, count: number, args: Args): void {
    const { control, main } = this;
    const started = count > 1 ? performance.now() : -Infinity;
    if (started < this.singleThreadedUntil || this.sharableTime < START_COST) {
      for (let index = 0; index < count; index++) task(args, index, main);
      if (count > 1) this.sharableTime += performance.now() - started;
      return;
    }
    this.throwIfFailed();
    if (this.workers.length === 0) this.startWorkers();
    this.writer.write(task, args);
    Atomics.store(control, Control.done, 0);
    Atomics.store(control, Control.taskCount, count);
    for (let index = 0; index < count; index++) Atomics.store(control, Control.flags + index, 1);
    addAndNotify(control, Control.generation, 1, Control.sleepingWorkers);

    const others = count - claimTasks(control, 0, this.threads, (index) => task(args, index, main));
    let waits = 0;
    for (let done = Atomics.load(control, Control.done); done < others; done = Atomics.load(control, Control.done)) {
      waitForChange(control, Control.done, done, Control.sleepingMain, 100);
      if (++waits > MAX_WAITS) postError(control, "it stopped answering.");
      this.throwIfFailed();
    }
    this.workerTasks += others;
    const ended = performance.now();
    if (this.workerTasks > 0) this.singleThreadedUntil = ended + this.contention.record(started, ended);
  }

  /** It does not wait for workers that have not started yet, since they will not touch the memory. */
  async close(): Promise<void> {
    stopWorkers(this.control);
    if (Atomics.load(this.control, Control.started) === 0) return;
    for (const worker of this.workers) worker.ref();
    // After a failure, a worker may be stuck, and never see the request to stop.
    if (readError(this.control)) for (const worker of this.workers) worker.terminate();
    await Promise.all(this.exits);
  }

  private startWorkers(): void {
    const { control, channel, settings } = this;
    const { module: kernels, memory } = this.main.arena;
    for (let index = 1; index < this.threads; index++) {
      const workerData: WorkerData = { ...settings, kernels, memory, control, channel, index };
      const worker = new Worker(builtFile("learning-worker.cjs"), { workerData, execArgv: [] });
      worker.on("error", (error) => postError(control, messageOf(error)));
      this.exits.push(
        new Promise((resolve) => worker.once("exit", resolve)).then(() => postError(control, "it ended.")),
      );
      worker.unref();
      this.workers.push(worker);
    }
    if (running.size === 0) process.once("exit", stopAllWorkers);
    running.add(control);
    Promise.all(this.exits).then(
      () => running.delete(control) && running.size === 0 && process.off("exit", stopAllWorkers),
    );
  }

  private throwIfFailed(): void {
    const message = readError(this.control);
    if (message) throw new PolicygradError(`A learning thread failed: ${message}`);
  }
}

/** The control blocks of the pools that have workers. */
const running = new Set<Int32Array>();

function stopWorkers(control: Int32Array): void {
  Atomics.store(control, Control.taskCount, -1);
  addAndNotify(control, Control.generation, 1, Control.sleepingWorkers);
}

/** Node aborts if it ends a thread that is loading a native library, so an exit waits up to 2 s for the loading to finish. */
function stopAllWorkers(): void {
  for (const control of running) {
    stopWorkers(control);
    for (let waits = 0; waits < 2000 && Atomics.load(control, Control.loading) > 0; waits++)
      Atomics.wait(control, Control.loading, Atomics.load(control, Control.loading), 1);
  }
}
