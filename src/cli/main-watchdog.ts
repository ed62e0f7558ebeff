// Ends the command when an environment blocks the main thread, where no timer or signal handler can then run.
// A watchdog thread detects the block. It uses the inspector to make the main thread save the run and exit.
import { closeSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { devNull } from "node:os";
import { Worker } from "node:worker_threads";
import { EnvironmentError, messageOf } from "../base/errors.js";
import { type LocalVectorEnv, watchLocalVectorEnvs } from "../environment/local-vector-env.js";
import { describeTimeout } from "../environment/vector-env.js";
import { builtFile } from "../node/files/built-file.js";

/** Asks the watchdog to detect a step or reset that exceeds `seconds`, or a signal that the main thread does not handle. */
export type WatchdogRequest = { seconds: number | "none" } | "signals";

export interface WatchdogData {
  /** A `Heartbeat`, in shared memory. A timer also increments its count, for as long as the event loop runs. */
  readonly heartbeat: Int32Array;
  /** A flag in shared memory, which is set to 1 when the watchdog has started timing calls. */
  readonly ready: Int32Array;
  /** The name of the global `OnBlocked` function that the watchdog calls on the main thread. */
  readonly handler: string;
}

export type BlockedReason = "timeout" | "signal";
type OnBlocked = (reason: BlockedReason, seconds: number) => void;

const HANDLER = "__policygradOnBlocked";
const HEARTBEAT_MILLISECONDS = 100;
/** The longest wait for the watchdog's thread to start. */
const START_MILLISECONDS = 5000;

let thread: Worker | undefined;

/** `reportError` prints a failure, and returns its exit status. */
export function startWatchdog(reportError: (error: unknown) => number): void {
  const heartbeat = new Int32Array(new SharedArrayBuffer(8)).fill(-1);
  const ready = new Int32Array(new SharedArrayBuffer(4));
  let vectorEnv: LocalVectorEnv | undefined;
  let index = -1;
  const publish = (): void => {
    heartbeat[0] = vectorEnv?.busyCopy(index)?.index ?? -1;
    heartbeat[1]++;
  };
  setInterval(publish, HEARTBEAT_MILLISECONDS).unref();
  watchLocalVectorEnvs((opened) => {
    const { stepTimeout, actionRepeat } = opened.settings;
    // With a debugger attached there is no timeout, since a breakpoint also blocks the thread.
    const untimed = stepTimeout === "none" || inspectorUrl() !== undefined;
    // Below a second, the gap between two heartbeats could be mistaken for a blocked thread.
    thread?.postMessage({
      seconds: untimed ? "none" : Math.max(1, stepTimeout * actionRepeat),
    } satisfies WatchdogRequest);
    // Wait for the watchdog to start, or a signal would be lost if the first step blocked. It has usually started by now.
    Atomics.wait(ready, 0, 0, START_MILLISECONDS);
    ready[0] = 1;
    return (next) => {
      vectorEnv = opened;
      index = next;
      publish();
    };
  });

  const onBlocked: OnBlocked = (reason, seconds) => {
    const copy = vectorEnv?.busyCopy(index);
    if (!copy && reason === "timeout") return;
    const what =
      reason === "timeout" ? describeTimeout(seconds) : `it was still running ${seconds} s after the signal to stop.`;
    const cause = interruptedAt(onBlocked);
    const error = copy
      ? copy.failure(new EnvironmentError(what, { cause }))
      : new EnvironmentError(`The main thread is stuck: ${what}`, { cause });
    const status = reportError(error);
    process.once("exit", discardStandardError);
    process.exit(reason === "signal" ? 130 : status);
  };
  Object.defineProperty(globalThis, HANDLER, { value: onBlocked });

  const workerData: WatchdogData = { heartbeat, ready, handler: HANDLER };
  thread = new Worker(builtFile("watchdog-worker.cjs"), { workerData, execArgv: ["--expose-internals"] });
  thread.on("error", (error) =>
    console.error(`warning: A step that never returns cannot be stopped: ${messageOf(error)}`),
  );
  thread.unref();
}

/** A command that handles Ctrl+C must call this. Without a handler, the signal ends even a blocked process. */
export function watchSignals(): void {
  thread?.postMessage("signals" satisfies WatchdogRequest);
}

function inspectorUrl(): string | undefined {
  // The module is loaded lazily, so that it does not slow the start of a run on a built-in environment.
  return createRequire(import.meta.url)("node:inspector").url();
}

/** Hides "Waiting for the debugger to disconnect...", which Node prints at exit although it does not wait. */
function discardStandardError(): void {
  closeSync(2);
  // This reopens descriptor 2 as the null device. koffi flushes stderr at exit, and hangs if it is closed.
  openSync(devNull, "w");
}

/** Returns an error with the stack of the code that `handler` interrupted. */
function interruptedAt(handler: OnBlocked): Error {
  const error = new Error();
  Error.captureStackTrace(error, handler);
  // Drop the first two lines: the error's heading, and the frame of the inspector's call.
  error.stack = ["It was stopped", ...`${error.stack}`.split("\n").slice(2)].join("\n");
  return error;
}
