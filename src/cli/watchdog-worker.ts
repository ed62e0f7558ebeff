// The thread that watches the command's main thread. `main-watchdog.ts` starts it.
import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { watchHeartbeat } from "../node/process/watchdog.js";
import { onInterrupt } from "./interrupt.js";
import type { BlockedReason, WatchdogData, WatchdogRequest } from "./main-watchdog.js";

/** How long the main thread may stay blocked after a signal. */
const SIGNAL_SECONDS = 2;
/** Native code, such as `execSync`, cannot be interrupted. The process is killed if the interrupt takes this long. */
const KILL_SECONDS = 5;

const { heartbeat, ready, handler } = workerData as WatchdogData;
const require = createRequire(import.meta.url);
let stopTiming = (): void => {};
let interrupting = false;

(parentPort as MessagePort).on("message", (request: WatchdogRequest) => {
  if (request === "signals") return watchSignals();
  stopTiming();
  stopTiming = watchHeartbeat(
    request.seconds,
    () => [heartbeat[0], heartbeat[1]],
    (seconds) => interrupt("timeout", seconds),
  );
  Atomics.store(ready, 0, 1);
  Atomics.notify(ready, 0);
});

function watchSignals(): void {
  // Node has no public way for a worker to receive signals. Node installs these two listeners on its main thread.
  const { startListeningIfSignal, stopListeningIfSignal } = require("internal/process/signal");
  process.on("newListener", startListeningIfSignal).on("removeListener", stopListeningIfSignal);
  onInterrupt().signal.addEventListener("abort", () =>
    // Reporting copy 0 as always busy lets a signal also end a loop that is outside any step.
    watchHeartbeat(
      SIGNAL_SECONDS,
      () => [0, heartbeat[1]],
      (seconds) => interrupt("signal", seconds),
    ),
  );
}

function interrupt(reason: BlockedReason, seconds: number): void {
  if (interrupting) return;
  interrupting = true;
  const timer = setTimeout(kill, 1000 * KILL_SECONDS, seconds + KILL_SECONDS);
  const { Session }: typeof import("node:inspector") = require("node:inspector");
  const session = new Session();
  session.connectToMainThread();
  // The callback runs only if the handler returned instead of exiting the process.
  session.post("Runtime.evaluate", { expression: `${handler}("${reason}", ${seconds})` }, () => {
    clearTimeout(timer);
    session.disconnect();
    interrupting = false;
  });
}

function kill(seconds: number): void {
  const where = heartbeat[0] < 0 ? "The main thread" : `Copy ${heartbeat[0]} of the environment`;
  // `console.error` would not work here, because a worker's console goes through the blocked main thread.
  writeSync(2, `error: ${where} has been stuck in native code for ${seconds} s, so the process is killed.\n`);
  process.kill(process.pid, "SIGKILL");
}
