const SIGNALS = ["SIGINT", "SIGTERM"];

/** The first signal aborts this, so that work can be saved. `npx` passes a terminal's Ctrl+C on, so only a later one kills. */
export function onInterrupt(): AbortController {
  const interrupt = new AbortController();
  const onSignal = (): void => {
    interrupt.abort();
    setTimeout(() => SIGNALS.map((signal) => process.off(signal, onSignal)), 1000).unref();
  };
  for (const signal of SIGNALS) process.on(signal, onSignal);
  return interrupt;
}
