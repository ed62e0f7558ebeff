/** A worker's progress: the index of the copy that it is running (−1 for none), and a count of its calls. */
export type Heartbeat = readonly [copy: number, serial: number];

/**
 * Calls `onStuck` when one call has lasted `seconds`. It must run on another thread than the code that it watches. The
 * timer does not keep the process alive. Returns a function that stops the timer.
 */
export function watchHeartbeat(
  seconds: number | "none",
  read: () => Heartbeat,
  onStuck: (seconds: number) => void,
): () => void {
  if (seconds === "none") return () => {};
  const interval = Math.min(100, 100 * seconds);
  let last = -1;
  // Time is counted in polls, not read from a clock, so that a process that was suspended does not seem stuck.
  let polls = 0;
  const poll = (): void => {
    const [copy, serial] = read();
    if (copy < 0 || serial !== last) [last, polls] = [serial, 0];
    else if (++polls * interval >= 1000 * seconds) onStuck(seconds);
  };
  const timer = setInterval(poll, interval).unref();
  return () => clearInterval(timer);
}
