const SIGNALS = ["SIGINT", "SIGTERM"];

/**
 * Returns a controller that the first SIGINT or SIGTERM aborts, so that work can be saved. A signal more than a second
 * later kills the process. The delay is needed because under `npx` one Ctrl+C arrives twice.
 */
export function onInterrupt(): AbortController {
  const interrupt = new AbortController();
  const onSignal = (): void => {
    interrupt.abort();
    setTimeout(() => SIGNALS.map((signal) => process.off(signal, onSignal)), 1000).unref();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  return interrupt;
}
