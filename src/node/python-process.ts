// One process of gymnasium_host.py, which documents the messages.
import { type ChildProcess, spawn } from "node:child_process";
import { closeSync, mkdtempSync, openSync, readSync, rmSync, writeSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Duplex } from "node:stream";
import { EnvironmentError, messageOf, UsageError } from "../base/errors.js";
import { toJson } from "../base/json.js";
import { describeTimeout } from "../environment/copies.js";
import { builtFile } from "./files.js";
import { type Message, MessageReader } from "./messages.js";
import { type Turn, watchTurns } from "./watchdog.js";

export class PythonProcess {
  private readonly child: ChildProcess;
  private readonly channel: Duplex;
  private readonly turnFile: number;
  private readonly ended: Promise<void>;
  private readonly stopWatching: () => void;
  private readonly reader = new MessageReader();
  private asked: { resolve(message: Message<never>): void; reject(error: Error): void } | undefined;
  private failure: Error | undefined;
  /** Once it has failed: the row of the last request that it was working on, or −1. */
  failedRow = -1;

  constructor(python: string, assignment: object, stepTimeout: number | "none") {
    const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
    this.turnFile = openSync(join(folder, "turn"), "w+");
    rmSync(folder, { recursive: true });
    writeSync(this.turnFile, Int32Array.of(-1, 0));
    // What it prints goes to our standard error. Each process has a core of its own, so its libraries get one thread.
    this.child = spawn(python, ["-u", builtFile("gymnasium_host.py"), toJson(assignment)], {
      stdio: ["pipe", 2, 2, "pipe", this.turnFile],
      env: { PYGAME_HIDE_SUPPORT_PROMPT: "1", OMP_NUM_THREADS: "1", ...process.env },
    });
    this.channel = this.child.stdio[3] as Duplex;
    // A broken pipe means that it has ended, which its exit says better.
    this.channel?.on("data", (chunk) => this.receive(chunk)).on("error", () => {});
    this.stopWatching = watchTurns(
      stepTimeout,
      () => this.readTurn(),
      (seconds) => this.fail(new EnvironmentError(describeTimeout(seconds))),
    );
    this.ended = new Promise((resolve) => {
      this.child.on("error", (error) => {
        const remedy = "Install Python and Gymnasium (pip install gymnasium), and name it with --python PATH.";
        this.fail(new UsageError(`Could not run Python as "${python}": ${messageOf(error)}. ${remedy}`));
        resolve();
      });
      this.child.on("exit", (code, signal) => {
        // Its last words may still be in the pipe.
        setTimeout(
          () =>
            this.fail(
              new EnvironmentError(`Python ${signal ? `was killed by ${signal}` : `exited with code ${code}`}.`),
            ),
          50,
        ).unref();
        if (this.asked) setTimeout(resolve, 60);
        else resolve();
      });
    });
  }

  /** Sends rows of numbers, and waits for the answer. */
  ask<Head>(numbers: Float64Array): Promise<Message<Head>> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.asked = { resolve, reject };
      this.channel?.write(
        Buffer.concat([new Uint8Array(Uint32Array.of(numbers.length).buffer), new Uint8Array(numbers.buffer)]),
      );
    });
  }

  /** Ends the process, which has nothing left to save. */
  async close(): Promise<void> {
    this.fail(new EnvironmentError("Python has been closed."));
    await this.ended;
  }

  private receive(piece: Buffer): void {
    try {
      const message = this.reader.add(piece);
      if (!message) return;
      this.asked?.resolve(message as Message<never>);
      this.asked = undefined;
    } catch (error) {
      this.fail(error as Error);
    }
  }

  private readTurn(): Turn {
    const turn = new Int32Array(2);
    readSync(this.turnFile, turn, 0, 8, 0);
    return [turn[0], turn[1]];
  }

  private fail(error: Error): void {
    if (this.failure) return;
    this.failure = error;
    [this.failedRow] = this.readTurn();
    this.stopWatching();
    closeSync(this.turnFile);
    this.child.kill("SIGKILL");
    this.asked?.reject(error);
  }
}
