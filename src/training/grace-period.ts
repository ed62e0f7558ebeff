import { Yielder } from "../base/yielder.js";

/** After an abort, the update under way has this long to finish, so that its work is usually kept. */
const GRACE_MILLISECONDS = 200;

/** Runs `work` with a yielder that stops it shortly after `signal` aborts. Being stopped does not count as a failure. */
export async function withGracePeriod(
  signal: AbortSignal | undefined,
  work: (yielder: Yielder) => Promise<void>,
): Promise<void> {
  const stop = new AbortController();
  let timer: ReturnType<typeof setTimeout> | undefined;
  const onAbort = (): void => {
    timer = setTimeout(() => stop.abort(), GRACE_MILLISECONDS);
  };
  signal?.addEventListener("abort", onAbort);
  if (signal?.aborted) onAbort();
  try {
    await work(new Yielder(signal && stop.signal));
  } catch (error) {
    if (!stop.signal.aborted || error !== stop.signal.reason) throw error;
  } finally {
    signal?.removeEventListener("abort", onAbort);
    clearTimeout(timer);
  }
}
