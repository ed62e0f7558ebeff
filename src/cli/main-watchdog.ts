// Ends the command when an environment blocks the main thread, where no timer or signal handler can then run.
// A second thread notices that, and interrupts this one through the inspector to have it save the run and exit.
import { closeSync, openSync } from "node:fs";
import { createRequire } from "node:module";
import { devNull } from "node:os";
import { Worker } from "node:worker_threads";
import { EnvironmentError, messageOf } from "../base/errors.js";
import { type LocalVectorEnv, watchLocalVectorEnvs } from "../environment/local-vector-env.js";
import { describeTimeout } from "../environment/vector-env.js";
import { builtFile } from "../node/files/files.js";

/** What the watchdog's thread is to watch for: a call that outlasts some seconds, or a signal that goes unanswered. */
export type Watch = { seconds: number | "none" } | "signals";

export interface WatchdogData {
  /** A `Heartbeat`, in shared memory. Its count also rises while the event loop runs. */
  readonly turn: Int32Array;
  /** In shared memory: 1 once the thread watches. */
  readonly ready: Int32Array;
  /** The name of the main thread's global `OnBlocked`. */
  readonly handler: string;
}

export type Reason = "timeout" | "signal";
type OnBlocked = (reason: Reason, seconds: number) => void;

const HANDLER = "__policygradOnBlocked";
const HEARTBEAT_MILLISECONDS = 100;
/** The longest wait for the watchdog's thread to start. */
const START_MILLISECONDS = 5000;

let thread: Worker | undefined;

/** `complain` prints a failure, and returns its exit status. */
export function startWatchdog(complain: (error: unknown) => number): void {
  const turn = new Int32Array(new SharedArrayBuffer(8)).fill(-1);
  const ready = new Int32Array(new SharedArrayBuffer(4));
  let batch: LocalVectorEnv | undefined;
  let index = -1;
  const publish = (): void => {
    turn[0] = batch?.busyCopy(index)?.index ?? -1;
    turn[1]++;
  };
  setInterval(publish, HEARTBEAT_MILLISECONDS).unref();
  watchLocalVectorEnvs((opened) => {
    const { stepTimeout, actionRepeat } = opened.settings;
    // Someone who has stopped at a breakpoint is not stuck.
    const untimed = stepTimeout === "none" || inspectorUrl() !== undefined;
    // Below a second, the gap between two heartbeats could pass for a blocked thread.
    watch({ seconds: untimed ? "none" : Math.max(1, stepTimeout * actionRepeat) });
    // A signal would go unheard if the first step stuck before the thread was up. It mostly is, by the time a file has loaded.
    Atomics.wait(ready, 0, 0, START_MILLISECONDS);
    ready[0] = 1;
    return (next) => {
      batch = opened;
      index = next;
      publish();
    };
  });

  const onBlocked: OnBlocked = (reason, seconds) => {
    const copy = batch?.busyCopy(index);
    if (!copy && reason === "timeout") return;
    const what =
      reason === "timeout" ? describeTimeout(seconds) : `it was still running ${seconds} s after the signal to stop.`;
    const cause = interruptedAt(onBlocked);
    const error = copy
      ? copy.failure(new EnvironmentError(what, { cause }))
      : new EnvironmentError(`The main thread is stuck: ${what}`, { cause });
    const status = complain(error);
    process.once("exit", discardStandardError);
    process.exit(reason === "signal" ? 130 : status);
  };
  Object.defineProperty(globalThis, HANDLER, { value: onBlocked });

  const workerData: WatchdogData = { turn, ready, handler: HANDLER };
  thread = new Worker(builtFile("watchdog-worker.cjs"), { workerData, execArgv: ["--expose-internals"] });
  thread.on("error", (error) =>
    console.error(`warning: A step that never returns cannot be stopped: ${messageOf(error)}`),
  );
  thread.unref();
}

/** For a command that handles Ctrl+C itself. Any other is ended by the signal, whether or not it is blocked. */
export function watchSignals(): void {
  watch("signals");
}

function inspectorUrl(): string | undefined {
  // It is loaded here so that a run of a built-in does not pay for it.
  return createRequire(import.meta.url)("node:inspector").url();
}

function watch(what: Watch): void {
  thread?.postMessage(what);
}

/** Node's last words would be "Waiting for the debugger to disconnect...", though it waits for nothing. */
function discardStandardError(): void {
  closeSync(2);
  // This takes the free descriptor. Were it left closed, koffi would hang when it flushes it at exit.
  openSync(devNull, "w");
}

/** An error whose stack is that of the code that `handler` interrupted. */
function interruptedAt(handler: OnBlocked): Error {
  const error = new Error();
  Error.captureStackTrace(error, handler);
  // After the heading comes a frame for the inspector's call.
  error.stack = ["It was stopped", ...`${error.stack}`.split("\n").slice(2)].join("\n");
  return error;
}
