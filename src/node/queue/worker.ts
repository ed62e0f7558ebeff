// Takes jobs from a queue, for the environments that it was started with and no others.
import type { Job } from "bullmq";
import { messageOf, mustBe, UsageError } from "../../base/errors.js";
import { whole } from "../../training/option-kinds.js";
import { parseSettings } from "../../training/schema.js";
import { type EnvSource, isGymnasium } from "../env-source.js";
import { fingerprintOf } from "../fingerprint.js";
import { openCrew } from "../jobs/crew.js";
import { loadEnv } from "../load-env.js";
import { ABANDONED, ownerKey, type Posted, PREFIX, partOptions, queueName, workerName } from "./protocol.js";
import { connect, ignore, leave } from "./server.js";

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

/** This often, it looks whether the job in hand is still wanted. */
const LOOK_MILLISECONDS = 2000;

export async function startWorker(request: WorkerRequest): Promise<{ close(): Promise<void> }> {
  const { envs, queue, envOptions, python, concurrency, onNotice } = parseSettings<Settings>("option", request, {
    envs: [undefined, []],
    queue: [undefined, ""],
    envOptions: [undefined, {}],
    python: [undefined, undefined],
    concurrency: [whole(1, 256), 1],
    onNotice: [undefined, console.warn],
  });
  if (!Array.isArray(envs) || envs.length === 0 || envs.some((env) => typeof env !== "string"))
    throw new UsageError(mustBe("envs", envs, "a list of environments' files or names"));
  const offers = await Promise.all(
    envs.map(async (env: string) => {
      const source = { env, envOptions, python: envs.some(isGymnasium) && !isGymnasium(env) ? undefined : python };
      return {
        source,
        name: (await loadEnv(source)).name,
        fingerprint: await fingerprintOf(source),
        queue: await queueName(source),
      };
    }),
  );
  const server = await connect(queue, onNotice);
  const crew = await openCrew(concurrency * offers.length);
  for (const { source, fingerprint } of offers) await crew.prepare({ source, fingerprint });
  let closing = false;
  const isGone = async ({ owner }: Posted): Promise<boolean> => (await server.connection.exists(ownerKey(owner))) === 0;
  const workers = offers.map(({ source, name, queue }) => {
    const perform = async ({ data }: { data: Posted }): Promise<unknown> => {
      const abandoned = new AbortController();
      const look = (): Promise<unknown> => isGone(data).then((gone) => gone && abandoned.abort(), ignore);
      const looking = setInterval(look, LOOK_MILLISECONDS);
      const agreed = { ...partOptions(data.envOptions).plain, ...partOptions(envOptions).text };
      try {
        // Episodes are soon over, and not worth the round trip.
        if (data.job.kind === "trial") await look();
        return await crew.run(
          data.job,
          { source: { ...source, envOptions: agreed }, fingerprint: data.fingerprint },
          abandoned.signal,
        );
      } catch (error) {
        // A job that is cut short has not failed. Its lock runs out, and another worker takes it.
        if (closing) return new Promise(ignore);
        if (abandoned.signal.aborted) throw new Error(ABANDONED);
        onNotice(`A job failed: ${messageOf(error)}`);
        throw error;
      } finally {
        clearInterval(looking);
      }
    };
    const tidy = (job: Job<Posted> | undefined): unknown =>
      job &&
      isGone(job.data)
        .then((gone) => (gone ? job.remove() : undefined))
        .catch(ignore);
    const options = { ...LOCKS, connection: server.connection, prefix: PREFIX, name: workerName(name), concurrency };
    return new server.bullmq.Worker<Posted>(queue, perform, options)
      .on("completed", tidy)
      .on("failed", tidy)
      .on("error", ignore);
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
