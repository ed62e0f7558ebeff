// A real Valkey or Redis server on loopback, and workers on it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { findProgram } from "./programs.js";

const program = findProgram("valkey-server", "redis-server");
const COMMAND = fileURLToPath(new URL("../../dist/cli.cjs", import.meta.url));

/** CI installs Valkey (`node scripts/python.js valkey`), so there its absence is a failure. */
export const noServer = !program && !process.env.CI;
export const PASSWORD = "hush/hush";
const urlOf = (port) => `redis://:${encodeURIComponent(PASSWORD)}@127.0.0.1:${port}`;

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

async function listen(server) {
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

async function freePort() {
  const probe = createServer();
  const port = await listen(probe);
  await once(probe.close(), "close");
  return port;
}

/**
 * It keeps nothing on disk, so a restart loses every job. `settings` are the server's own, by name. With
 * "tls-cert-file" among them, its port speaks TLS.
 */
export async function startServer(settings = {}) {
  const port = await freePort();
  const all = {
    bind: "127.0.0.1",
    save: "",
    requirepass: PASSWORD,
    ...(settings["tls-cert-file"] ? { port: 0, "tls-port": port } : { port }),
    ...(settings["cluster-enabled"] && { "cluster-port": await freePort() }),
    ...settings,
  };
  const words = Object.entries(all).flatMap(([name, value]) => [`--${name}`, ...[value].flat().map(String)]);
  const open = () => start(program, words, /Ready to accept/, tmpdir());
  let server = await open();
  return {
    port,
    url: urlOf(port),
    stop: () => server.stop(),
    async restart() {
      await server.stop();
      server = await open();
    },
  };
}

/** Passes bytes to a port and back, each way after a delay. `greetings` has what each client sent first. */
export async function startProxy(target, milliseconds) {
  const sockets = new Set();
  const greetings = [];
  const forward = (from, to) => {
    sockets.add(from);
    from.on("data", (bytes) => setTimeout(() => to.write(bytes), milliseconds));
    from.on("close", () => setTimeout(() => to.end(), milliseconds));
    from.on("error", () => to.destroy());
  };
  const proxy = createServer({ noDelay: true }, (client) => {
    const server = connect({ port: target, host: "127.0.0.1", noDelay: true });
    client.once("data", (bytes) => greetings.push(bytes));
    forward(client, server);
    forward(server, client);
  });
  const port = await listen(proxy);
  return {
    port,
    url: urlOf(port),
    greetings,
    stop() {
      proxy.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}

export function startWorker(cwd, url, ...words) {
  return start(process.execPath, [COMMAND, "worker", ...words, "--queue", url], /Taking jobs/, cwd);
}
