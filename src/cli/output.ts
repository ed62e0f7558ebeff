// Standard output, which with --json carries our lines and nothing else.
import type { Report } from "../training/progress.js";

/** A way to show a run's progress. */
export interface Display {
  show(report: Report): void;
  /** Leaves the last state on the screen. */
  end(): void;
}

const write = process.stdout.write.bind(process.stdout);

// A reader that has seen enough, such as `head`, must not cost the user the run.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code !== "EPIPE") throw error;
});

/** From now on, whatever an environment prints goes to standard error. */
export function reserveOutput(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

export function print(text: string): void {
  write(`${text}\n`);
}

export function printJson(type: string, fields: object): void {
  print(JSON.stringify({ type, ...fields }));
}

/** Exits once the output has drained, even if an environment left a timer or a socket open. */
export async function finish(): Promise<never> {
  await Promise.all(
    [write, process.stderr.write.bind(process.stderr)].map((send) => new Promise((resolve) => send("", resolve))),
  );
  process.exit();
}
