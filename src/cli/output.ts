// Writes to standard output. With --json, only the command's own lines go there.

const write = process.stdout.write.bind(process.stdout);

// The run must continue when a program such as `head` closes the pipe.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

/** Redirects to standard error everything but `print`, such as an environment's own logging. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

export function print(text: string): void {
  write(`${text}\n`);
}

export function printJson(type: string, fields: object): void {
  print(JSON.stringify({ type, ...fields }));
}

/** Exits once the output has drained, even if an environment left a timer or a socket open. */
export async function flushAndExit(): Promise<never> {
  const writers = [write, process.stderr.write.bind(process.stderr)];
  await Promise.all(writers.map((send) => new Promise((resolve) => send("", resolve))));
  process.exit();
}
