// Takes jobs from a queue, for the environments that it was started with and no others.
import { isDeepStrictEqual } from "node:util";
import { isRecord, messageOf, mustBe, show, UsageError } from "../../base/errors.js";
import { whole } from "../../training/option-kinds.js";
import { parseSettings } from "../../training/schema.js";
import { type EnvSource, isGymnasium } from "../env-source.js";
import { fingerprintOf } from "../fingerprint.js";
import { openCrew } from "../jobs/crew.js";
import { loadEnv } from "../load-env.js";
import type { Posted } from "./dispatcher.js";
import { connect, leave, PREFIX, queueName, workerName } from "./server.js";

export type WorkerRequest = Pick<Settings, "envs" | "queue"> & Partial<Settings>;

interface Settings {
  /** Built-ins' names, files, or `gym:` and ids. */
  envs: readonly string[];
  queue: string;
  envOptions: EnvSource["envOptions"];
  python: string | undefined;
  /** How many jobs it does at once for each environment, each on a thread: 1 by default. */
  concurrency: number;
  onNotice: (message: string) => void;
}

/** A dead worker's lock runs out within four seconds, and two checks later its job is another's. */
const LOCKS = {
  lockDuration: 4000,
  lockRenewTime: 1000,
  stalledInterval: 1000,
  maxStalledCount: 20,
  runRetryDelay: 500,
};

export async function startWorker(request: WorkerRequest): Promise<{ close(): Promise<void> }> {
  const { envs, queue, envOptions, python, concurrency, onNotice } = parseSettings<Settings>("option", request, {
    envs: [undefined, []],
    queue: [undefined, ""],
    envOptions: [undefined, {}],
    python: [undefined, undefined],
    concurrency: [whole(1, 256), 1],
    onNotice: [undefined, console.warn],
  });
  if (!Array.isArray(envs) || envs.length === 0)
    throw new UsageError(mustBe("envs", envs, "a list of environments' files or names"));
  const offers = await Promise.all(
    envs.map(async (env: string) => {
      const source = { env, envOptions, python: envs.some(isGymnasium) && !isGymnasium(env) ? undefined : python };
      return { source, name: (await loadEnv(source)).name, fingerprint: await fingerprintOf(env) };
    }),
  );
  const server = await connect(queue, onNotice);
  const crew = await openCrew(concurrency * offers.length);
  for (const { source, fingerprint } of offers) await crew.prepare({ source, fingerprint });
  let closing = false;
  const workers = offers.map(({ source, name, fingerprint }) => {
    const perform = async ({ data }: { data: Posted }): Promise<unknown> => {
      try {
        return await crew.run(data.job, {
          source: { ...source, envOptions: agree(envOptions, data.envOptions) },
          fingerprint,
        });
      } catch (error) {
        // A job that is cut short has not failed. Its lock runs out, and another worker takes it.
        if (closing) return new Promise(() => {});
        onNotice(`A job failed: ${messageOf(error)}`);
        throw error;
      }
    };
    const options = { ...LOCKS, connection: server.connection, prefix: PREFIX, name: workerName(name), concurrency };
    return new server.bullmq.Worker(queueName(fingerprint), perform, options).on("error", () => {});
  });
  await Promise.all(workers.map((worker) => worker.waitUntilReady()));
  onNotice(`Taking jobs for ${offers.map(({ name }) => name).join(", ")} from ${server.address}.`);
  return {
    async close() {
      closing = true;
      await leave(server, async () => {}, workers);
      await crew.close();
    },
  };
}

/** A job may not change the worker's own options, and may add only numbers and switches: text could name a file. */
function agree(own: EnvSource["envOptions"], asked: EnvSource["envOptions"]): EnvSource["envOptions"] {
  const isPlain = (value: unknown): boolean =>
    typeof value === "object" && value !== null ? Object.values(value).every(isPlain) : typeof value !== "string";
  if (!isRecord(asked)) throw new UsageError(mustBe("The job's envOptions", asked, "a record"));
  for (const name of Object.keys({ ...own, ...asked })) {
    if (Object.hasOwn(own, name) ? isDeepStrictEqual(own[name], asked[name]) : isPlain(asked[name])) continue;
    throw new UsageError(
      `Refused: the environment's option ${name} is ${show(asked[name])} in the job, and ${show(own[name])} on the worker. Start the worker with the same --env-option.`,
    );
  }
  return asked;
}
