// One process of gymnasium_host.py, which documents the messages.
import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { EnvironmentError, messageOf, UsageError } from "../../base/errors.js";
import { toJson } from "../../base/json.js";
import { describeTimeout } from "../../environment/vector-env.js";
import { builtFile } from "../files/built-file.js";
import { RequestTracker } from "../process/request-tracker.js";
import type { Heartbeat } from "../process/watchdog.js";
import { type Message, MessageReader } from "./messages.js";

/** Once it is told to end, Python has this long to leave a call, which native code may never do. */
const INTERRUPT_SECONDS = 5;
/** It has this long to close its copies and exit, or `stepTimeout` if that is longer. */
const END_SECONDS = 30;

export class PythonProcess {
  private readonly child: ChildProcess;
  private readonly channel: Duplex;
  /** Closing this pipe tells Python to end. */
  private readonly lifeline: Duplex;
  private readonly turnFile: number;
  private readonly endSeconds: number;
  private readonly exited: Promise<unknown>;
  private readonly tracker: RequestTracker<Message<object>>;
  private readonly reader = new MessageReader();
  private ended: Promise<void> | undefined;
  /** Once it has failed: the row of the last request that it was working on, or −1. */
  failedRow = -1;

  constructor(python: string, assignment: object, stepTimeout: number | "none") {
    const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
    this.turnFile = openSync(join(folder, "turn"), "w+");
    rmSync(folder, { recursive: true });
    writeSync(this.turnFile, Int32Array.of(-1, 0));
    this.endSeconds = Math.min(Math.max(END_SECONDS, stepTimeout === "none" ? 0 : stepTimeout), 2 ** 20);
    const argument = toJson({ ...assignment, endSeconds: this.endSeconds });
    // What it prints goes to our standard error. Each process has a core of its own, so its libraries get one thread.
    // A fixed hash seed makes the order of a set of strings the same in every run.
    this.child = spawn(python, ["-u", builtFile("gymnasium_host.py"), argument], {
      stdio: ["ignore", 2, 2, "pipe", this.turnFile, "pipe"],
      env: { PYGAME_HIDE_SUPPORT_PROMPT: "1", OMP_NUM_THREADS: "1", PYTHONHASHSEED: "0", ...process.env },
    });
    [, , , this.channel, , this.lifeline] = this.child.stdio as unknown as Duplex[];
    this.channel?.on("data", (chunk) => this.receive(chunk));
    // A broken pipe means that it has ended, which its exit says better.
    for (const pipe of [this.channel, this.lifeline]) pipe?.on("error", () => {});
    this.tracker = new RequestTracker(
      stepTimeout,
      () => this.readTurn(),
      (seconds) => this.fail(new EnvironmentError(describeTimeout(seconds))),
    );
    this.exited = new Promise((resolve) => {
      this.child.on("exit", resolve).on("error", (error) => {
        const remedy = "Install Python and Gymnasium (pip install gymnasium), and name it with --python PATH.";
        this.fail(new UsageError(`Could not run Python as "${python}": ${messageOf(error)}. ${remedy}`));
        resolve(undefined);
      });
    });
    // Its last answer may still be in the pipe.
    this.child.on("exit", () => this.tracker.failure ?? setTimeout(() => this.fail(this.exitError()), 50));
  }

  /** Sends rows of numbers, and waits for the answer. */
  ask<Head>(numbers: Float64Array): Promise<Message<Head>> {
    const parts = [Uint32Array.of(numbers.length), numbers].map(({ buffer }) => new Uint8Array(buffer));
    return this.tracker.request(() => this.channel?.write(Buffer.concat(parts))) as Promise<Message<Head>>;
  }

  /** Waits until Python has closed the copies that are still open, run its exit handlers and flushed its files. */
  async close(): Promise<void> {
    const { idle } = this.tracker;
    this.fail(new EnvironmentError("Python has been closed."));
    await this.ended;
    if (idle && this.child.exitCode !== 0) throw this.exitError();
  }

  private exitError(): EnvironmentError {
    const { killed, signalCode, exitCode } = this.child;
    if (killed) return new EnvironmentError(`Python did not exit within ${this.endSeconds} s, and was killed.`);
    return new EnvironmentError(
      `Python ${signalCode ? `was killed by ${signalCode}` : `exited with code ${exitCode}`}.`,
    );
  }

  private receive(piece: Buffer): void {
    try {
      const message = this.reader.add(piece);
      if (message) this.tracker.resolve(message);
    } catch (error) {
      this.fail(error as Error);
    }
  }

  private readTurn(): Heartbeat {
    const turn = new Int32Array(2);
    readSync(this.turnFile, turn, 0, 8, 0);
    return [turn[0], turn[1]];
  }

  private fail(error: Error): void {
    if (this.tracker.failure) return;
    this.tracker.fail(error);
    [this.failedRow] = this.readTurn();
    this.ended = this.end();
  }

  private async end(): Promise<void> {
    const kill = (): unknown => this.child.kill("SIGKILL");
    const timers = [
      setTimeout(() => this.readTurn()[0] >= 0 && kill(), 1000 * INTERRUPT_SECONDS),
      setTimeout(kill, 1000 * this.endSeconds),
    ];
    this.channel?.destroy();
    this.lifeline?.destroy();
    await this.exited;
    for (const timer of timers) clearTimeout(timer);
    closeSync(this.turnFile);
  }
}
