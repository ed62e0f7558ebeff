// A real Valkey or Redis server on loopback, and workers on it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { findProgram } from "./programs.js";

const program = findProgram("valkey-server", "redis-server");
const COMMAND = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));

/** CI installs one, so there its absence is a failure. */
export const noServer = !program && !process.env.CI;
export const PASSWORD = "hush/hush";

/** Resolves once the program has printed `ready`. */
async function start(file, words, ready, cwd) {
  const child = spawn(file, words, { cwd });
  const exited = once(child, "exit");
  const started = { output: "", stop: (signal = "SIGKILL") => child.kill(signal) && exited };
  await new Promise((resolve, reject) => {
    exited.then(() => reject(new Error(started.output)), reject);
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (text) => {
        started.output += text;
        if (ready.test(started.output)) resolve();
      });
    }
  });
  return started;
}

/** It keeps nothing on disk, so a restart loses every job. */
export async function startServer() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  const words = ["--bind", "127.0.0.1", "--port", `${port}`, "--save", "", "--requirepass", PASSWORD];
  const open = () => start(program, words, /Ready to accept/, tmpdir());
  let server = await open();
  return {
    url: `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`,
    stop: () => server.stop(),
    async restart() {
      await server.stop();
      server = await open();
    },
  };
}

export function startWorker(cwd, url, ...words) {
  return start(process.execPath, [COMMAND, "worker", ...words, "--queue", url], /Taking jobs/, cwd);
}
