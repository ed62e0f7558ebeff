import { type Heartbeat, watchHeartbeat } from "./watchdog.js";

/** Tracks the one pending request to a worker thread or a child process, and watches that worker for a timeout. */
export class RequestTracker<Reply> {
  /** The first failure. Every later request rejects with it. */
  failure: Error | undefined;
  private pending: { resolve(reply: Reply): void; reject(error: Error): void } | undefined;
  readonly stopWatchdog: () => void;

  constructor(seconds: number | "none", readHeartbeat: () => Heartbeat, onTimeout: (seconds: number) => void) {
    this.stopWatchdog = watchHeartbeat(seconds, readHeartbeat, onTimeout);
  }

  /** Whether the worker can take a request: none is pending, and nothing has failed. */
  get idle(): boolean {
    return !this.pending && !this.failure;
  }

  /** Calls `send`, and waits for `resolve` or `fail`. */
  request(send: () => void): Promise<Reply> {
    return new Promise((resolve, reject) => {
      if (this.failure) return reject(this.failure);
      this.pending = { resolve, reject };
      send();
    });
  }

  resolve(reply: Reply): void {
    this.pending?.resolve(reply);
    this.pending = undefined;
  }

  fail(error: Error): void {
    this.failure ??= error;
    this.stopWatchdog();
    this.pending?.reject(this.failure);
  }
}
