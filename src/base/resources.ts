// Closing things reliably, also after a failure.

/** Closes what is open, and throws the first failure rather than any that closing adds. */
export async function closeAfterFailure(open: { close(): Promise<void> }, error: unknown): Promise<never> {
  await open.close().catch(() => {});
  throw error;
}

/** Does the work, and closes what is open whether or not it succeeds. */
export async function thenClose<Result>(
  open: { close(): Promise<void> },
  work: () => Promise<Result>,
): Promise<Result> {
  const result = await work().catch((error) => closeAfterFailure(open, error));
  await open.close();
  return result;
}

/** Waits for all, even after one has failed, so that none is left half done. */
export async function settle(promises: Promise<void>[]): Promise<void> {
  await Promise.allSettled(promises);
  await Promise.all(promises);
}
