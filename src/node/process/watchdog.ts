/** Where a worker or a process has got to: the copy that it is in (−1 for none), and a count that rises with each call. */
export type Heartbeat = readonly [copy: number, serial: number];

/** Watches from outside, since whoever is stuck in a loop cannot say so. It holds nothing alive. Returns how to stop it. */
export function watchHeartbeat(
  seconds: number | "none",
  read: () => Heartbeat,
  onStuck: (seconds: number) => void,
): () => void {
  if (seconds === "none") return () => {};
  const interval = Math.min(100, 100 * seconds);
  let last = -1;
  // Time is counted in looks, not read from a clock, so that a process that was suspended does not seem stuck.
  let looks = 0;
  const look = (): void => {
    const [copy, serial] = read();
    if (copy < 0 || serial !== last) [last, looks] = [serial, 0];
    else if (++looks * interval >= 1000 * seconds) onStuck(seconds);
  };
  const timer = setInterval(look, interval).unref();
  return () => clearInterval(timer);
}
