const SLICE_MILLISECONDS = 25;

/** Keeps the event loop alive during long work, and ends the work when a signal aborts. */
export class Yielder {
  private deadline = performance.now() + SLICE_MILLISECONDS;

  constructor(private readonly signal?: AbortSignal) {}

  /** Whether it is time to call `yield`. Checking this is much cheaper than awaiting at every step. */
  get due(): boolean {
    return performance.now() > this.deadline || this.signal?.aborted === true;
  }

  /** Lets timers and input events run. It waits for a message because timers are throttled in a hidden tab. */
  async yield(): Promise<void> {
    const { port1, port2 } = new MessageChannel();
    await new Promise((resolve) => {
      port1.onmessage = resolve;
      port2.postMessage(null);
    });
    port1.close();
    this.signal?.throwIfAborted();
    this.deadline = performance.now() + SLICE_MILLISECONDS;
  }

  /** Runs a generator to its end. Wherever it pauses, this yields to the event loop if that is due. */
  async run<Result>(work: Generator<void, Result>): Promise<Result> {
    for (;;) {
      const next = work.next();
      if (next.done) return next.value;
      if (this.due) await this.yield();
    }
  }

  /** Waits for `work`, but rejects as soon as the signal aborts, so that Ctrl+C stops an environment that hangs. */
  waitFor<Result>(work: Promise<Result>): Promise<Result> {
    const { signal } = this;
    if (!signal) return work;
    return new Promise((resolve, reject) => {
      const abort = (): void => reject(signal.reason);
      signal.addEventListener("abort", abort);
      work.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
      if (signal.aborted) abort();
    });
  }
}
