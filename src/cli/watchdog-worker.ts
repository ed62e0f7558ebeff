// The thread that watches the command's main thread. `main-watchdog.ts` starts it.
import { writeSync } from "node:fs";
import { createRequire } from "node:module";
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { watchHeartbeat } from "../node/process/watchdog.js";
import { onInterrupt } from "./interrupt.js";
import type { Reason, Watch, WatchdogData } from "./main-watchdog.js";

/** After a signal, how long the main thread may stay blocked. */
const SIGNAL_SECONDS = 2;
/** Native code, such as `execSync`, cannot be interrupted. The process is killed if it has not answered by then. */
const KILL_SECONDS = 5;

const { turn, ready, handler } = workerData as WatchdogData;
const require = createRequire(import.meta.url);
let stopTiming = (): void => {};
let interrupting = false;

(parentPort as MessagePort).on("message", (watch: Watch) => {
  if (watch === "signals") return watchSignals();
  stopTiming();
  stopTiming = watchHeartbeat(
    watch.seconds,
    () => [turn[0], turn[1]],
    (seconds) => interrupt("timeout", seconds),
  );
  Atomics.store(ready, 0, 1);
  Atomics.notify(ready, 0);
});

function watchSignals(): void {
  // Node has no public way for a worker to hear signals. These two listeners are how it connects its main thread.
  const { startListeningIfSignal, stopListeningIfSignal } = require("internal/process/signal");
  process.on("newListener", startListeningIfSignal).on("removeListener", stopListeningIfSignal);
  onInterrupt().signal.addEventListener("abort", () =>
    // Copy 0 stands for any code, as a signal must also end a loop that is outside every step.
    watchHeartbeat(
      SIGNAL_SECONDS,
      () => [0, turn[1]],
      (seconds) => interrupt("signal", seconds),
    ),
  );
}

function interrupt(reason: Reason, seconds: number): void {
  if (interrupting) return;
  interrupting = true;
  const timer = setTimeout(kill, 1000 * KILL_SECONDS, seconds + KILL_SECONDS);
  const { Session }: typeof import("node:inspector") = require("node:inspector");
  const session = new Session();
  session.connectToMainThread();
  // An answer comes only if the main thread has chosen to go on.
  session.post("Runtime.evaluate", { expression: `${handler}("${reason}", ${seconds})` }, () => {
    clearTimeout(timer);
    session.disconnect();
    interrupting = false;
  });
}

function kill(seconds: number): void {
  const where = turn[0] < 0 ? "The main thread" : `Copy ${turn[0]} of the environment`;
  // A worker's console goes through the main thread.
  writeSync(2, `error: ${where} has been stuck in native code for ${seconds} s, so the process is killed.\n`);
  process.kill(process.pid, "SIGKILL");
}
