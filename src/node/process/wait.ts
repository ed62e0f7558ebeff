/** Waits until `work` has succeeded or failed, or until the time is up. It never rejects. */
export function waitAtMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, milliseconds);
    Promise.allSettled([work]).then(() => resolve(clearTimeout(timer)));
  });
}
