// Helpers that close resources reliably, even after a failure.

/** Closes the resource and throws `error`. Any error from closing is ignored, so that it cannot hide the first. */
export async function closeAfterFailure(resource: { close(): Promise<void> }, error: unknown): Promise<never> {
  await resource.close().catch(() => {});
  throw error;
}

/** Runs `work`, and then closes the resource whether or not the work succeeded. */
export async function thenClose<Result>(
  resource: { close(): Promise<void> },
  work: () => Promise<Result>,
): Promise<Result> {
  const result = await work().catch((error) => closeAfterFailure(resource, error));
  await resource.close();
  return result;
}

/** Like `Promise.all`, but waits for every promise to settle before it rejects, so that no work is left running. */
export async function settle(promises: Promise<void>[]): Promise<void> {
  await Promise.allSettled(promises);
  await Promise.all(promises);
}
