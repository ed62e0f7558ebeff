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

/** After shutdown begins, Python is killed if it is still inside a call this much later, as native code may be. */
const INTERRUPT_SECONDS = 5;
/** Python has this long to close its copies and exit, or `stepTimeout` if that is longer. */
const EXIT_SECONDS = 30;

export class PythonProcess {
  private readonly child: ChildProcess;
  private readonly channel: Duplex;
  /** Closing this pipe tells Python to end. */
  private readonly shutdownPipe: Duplex;
  private readonly heartbeatFile: number;
  private readonly exitSeconds: number;
  private readonly exited: Promise<unknown>;
  private readonly tracker: RequestTracker<Message<object>>;
  private readonly reader = new MessageReader();
  private ended: Promise<void> | undefined;
  /** After a failure, the row of the last request that Python was working on, or −1. */
  failedRow = -1;

  constructor(python: string, config: object, stepTimeout: number | "none") {
    const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
    this.heartbeatFile = openSync(join(folder, "heartbeat"), "w+");
    rmSync(folder, { recursive: true });
    writeSync(this.heartbeatFile, Int32Array.of(-1, 0));
    this.exitSeconds = Math.min(Math.max(EXIT_SECONDS, stepTimeout === "none" ? 0 : stepTimeout), 2 ** 20);
    const argument = toJson({ ...config, exitSeconds: this.exitSeconds });
    // Python's output goes to our standard error. Each process is meant for one core, so its libraries get one thread.
    // A fixed hash seed makes the order of a set of strings the same in every run.
    this.child = spawn(python, ["-u", builtFile("gymnasium_host.py"), argument], {
      stdio: ["ignore", 2, 2, "pipe", this.heartbeatFile, "pipe"],
      env: { PYGAME_HIDE_SUPPORT_PROMPT: "1", OMP_NUM_THREADS: "1", PYTHONHASHSEED: "0", ...process.env },
    });
    [, , , this.channel, , this.shutdownPipe] = this.child.stdio as unknown as Duplex[];
    this.channel?.on("data", (chunk) => this.receive(chunk));
    // A broken pipe means that Python has exited, and the exit handler reports that more clearly.
    for (const pipe of [this.channel, this.shutdownPipe]) pipe?.on("error", () => {});
    this.tracker = new RequestTracker(
      stepTimeout,
      () => this.readHeartbeat(),
      (seconds) => this.fail(new EnvironmentError(describeTimeout(seconds))),
    );
    this.exited = new Promise((resolve) => {
      this.child.on("exit", resolve).on("error", (error) => {
        const remedy = "Install Python and Gymnasium (pip install gymnasium), and name it with --python PATH.";
        this.fail(new UsageError(`Could not run Python as "${python}": ${messageOf(error)}. ${remedy}`));
        resolve(undefined);
      });
    });
    // The failure is delayed, because Python's last answer may still be in the pipe.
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
    if (killed) return new EnvironmentError(`Python did not exit within ${this.exitSeconds} s, and was killed.`);
    return new EnvironmentError(
      `Python ${signalCode ? `was killed by ${signalCode}` : `exited with code ${exitCode}`}.`,
    );
  }

  private receive(chunk: Buffer): void {
    try {
      const message = this.reader.add(chunk);
      if (message) this.tracker.resolve(message);
    } catch (error) {
      this.fail(error as Error);
    }
  }

  private readHeartbeat(): Heartbeat {
    const heartbeat = new Int32Array(2);
    readSync(this.heartbeatFile, heartbeat, 0, 8, 0);
    return [heartbeat[0], heartbeat[1]];
  }

  private fail(error: Error): void {
    if (this.tracker.failure) return;
    this.tracker.fail(error);
    [this.failedRow] = this.readHeartbeat();
    this.ended = this.end();
  }

  private async end(): Promise<void> {
    const kill = (): unknown => this.child.kill("SIGKILL");
    const timers = [
      setTimeout(() => this.readHeartbeat()[0] >= 0 && kill(), 1000 * INTERRUPT_SECONDS),
      setTimeout(kill, 1000 * this.exitSeconds),
    ];
    this.channel?.destroy();
    this.shutdownPipe?.destroy();
    await this.exited;
    for (const timer of timers) clearTimeout(timer);
    closeSync(this.heartbeatFile);
  }
}
