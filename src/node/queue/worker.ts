// Starts a queue worker, which takes jobs only for the environments that it was started with.
import { mustBe, UsageError } from "../../base/errors.js";
import { whole } from "../../options/option-types.js";
import { parseSettings } from "../../options/parse.js";
import { type EnvSource, isGymnasium, sourceOf } from "../envs/env-source.js";
import { loadEnv } from "../envs/load-env.js";
import { openJobPool } from "../jobs/job-pool.js";
import { Consumer } from "./consumer.js";
import { identifyEnv } from "./protocol.js";
import { Server } from "./server.js";

export type WorkerRequest = Pick<Settings, "envs" | "queue"> & Partial<Settings>;

interface Settings {
  /** Built-ins' names, files, or `gym:` and ids. */
  envs: readonly string[];
  queue: string;
  envOptions: EnvSource["envOptions"];
  python: string | undefined;
  /** For Gymnasium, the wrappers of each copy, as `module:Class`. They are code, so they never come from a job. */
  wrappers: EnvSource["wrappers"];
  /** How many jobs the worker runs at once for each environment, each on its own thread. The default is 1. */
  concurrency: number;
  onNotice: (message: string) => void;
}

export async function startWorker(request: WorkerRequest): Promise<{ close(): Promise<void> }> {
  const settings = parseSettings<Settings>("option", request, {
    envs: [undefined, []],
    queue: [undefined, ""],
    envOptions: [undefined, {}],
    python: [undefined, undefined],
    wrappers: [undefined, undefined],
    concurrency: [whole(1, 256), 1],
    onNotice: [undefined, console.warn],
  });
  const { envs, queue, envOptions, python, wrappers, concurrency, onNotice } = settings;
  if (!Array.isArray(envs) || envs.length === 0 || envs.some((env) => typeof env !== "string"))
    throw new UsageError(mustBe("envs", envs, "a list of environments' files or names"));
  const servedEnvs = await Promise.all(
    envs.map(async (env: string) => {
      const forGymnasium = envs.some(isGymnasium) && !isGymnasium(env) ? {} : { python, wrappers };
      const source = sourceOf({ env, envOptions, ...forGymnasium });
      return { source, name: (await loadEnv(source)).name, ...(await identifyEnv(source)) };
    }),
  );
  const server = await Server.connect(queue, onNotice);
  const jobPool = await openJobPool(concurrency * servedEnvs.length, onNotice);
  const consumers: Consumer[] = [];
  const close = async (): Promise<void> => {
    await server.disconnect(consumers);
    await jobPool.close();
  };
  try {
    for (const { source, fingerprint } of servedEnvs) await jobPool.prepare({ source, fingerprint });
    consumers.push(...servedEnvs.map((served) => new Consumer(server, jobPool, served, concurrency)));
    await Promise.all(consumers.map(({ ready }) => ready)).catch((error) => {
      throw server.fatalError(error);
    });
  } catch (error) {
    await close();
    throw error;
  }
  onNotice(`Taking jobs for ${servedEnvs.map(({ name }) => name).join(", ")} from ${server.address}.`);
  return { close };
}
