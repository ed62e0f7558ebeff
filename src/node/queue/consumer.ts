import type { Job, Worker } from "bullmq";
import { messageOf } from "../../base/errors.js";
import type { EnvSource } from "../envs/env-source.js";
import type { JobPool } from "../jobs/job-pool.js";
import { OTHER_VERSION } from "../jobs/jobs.js";
import {
  ABANDONED,
  OWNER_SECONDS,
  ownerKey,
  type Posted,
  PREFIX,
  partOptions,
  RESULT_SECONDS,
  refusersKey,
  workerName,
  writeFailure,
} from "./protocol.js";
import { isReply, type Server } from "./server.js";

/** An environment that a worker was started with. */
interface Offer {
  readonly source: EnvSource;
  readonly name: string;
  readonly queue: string;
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
/** It takes no job for this long after one that it cannot do, or an error from the server. */
const PAUSE_MILLISECONDS = 2000;

/** Takes the jobs of one environment from its queue, and has threads do them. */
export class Consumer {
  readonly ready: Promise<void>;
  private readonly id = crypto.randomUUID();
  private readonly worker: Worker<Posted>;
  /** The owners whose jobs it has left to others, and has said so. */
  private readonly refused = new Set<string>();
  private pauseTimer: NodeJS.Timeout | undefined;
  private closing = false;

  constructor(
    private readonly server: Server,
    private readonly jobPool: JobPool,
    private readonly offer: Offer,
    concurrency: number,
    private readonly onNotice: (message: string) => void,
  ) {
    const name = `${workerName(offer.name)}-${this.id}`;
    const options = { ...LOCKS, connection: server.connection, prefix: PREFIX, name, concurrency };
    this.worker = new server.bullmq.Worker<Posted>(offer.queue, (job) => this.perform(job), options)
      .on("completed", (job) => this.tidy(job).catch(server.warn))
      .on("failed", (job) => job && this.tidy(job).catch(server.warn));
    this.ready = server.watch(this.worker, (error) => {
      server.warn(error);
      // BullMQ would send the same command again at once, without end.
      if (isReply(error)) this.pause();
    });
  }

  close(): Promise<void> {
    this.closing = true;
    clearTimeout(this.pauseTimer);
    return this.worker.close(true);
  }

  private async perform(taken: Job<Posted>): Promise<unknown> {
    const { job, owner, envOptions, fingerprint } = taken.data;
    const { source } = this.offer;
    const abandoned = new AbortController();
    const look = (): Promise<unknown> => this.isGone(owner).then((gone) => gone && abandoned.abort(), this.server.warn);
    const looking = setInterval(look, LOOK_MILLISECONDS);
    const agreed = { ...partOptions(envOptions).plain, ...partOptions(source.envOptions).text };
    try {
      // Episodes are soon over, and not worth the round trip.
      if (job.kind === "trial") await look();
      return await this.jobPool.run(job, { source: { ...source, envOptions: agreed }, fingerprint }, abandoned.signal);
    } catch (error) {
      const otherVersion = messageOf(error) === OTHER_VERSION;
      if (otherVersion && !this.closing) await look();
      // A job that is cut short has not failed. Its lock runs out, and another worker takes it.
      if (this.closing) return new Promise(() => {});
      if (abandoned.signal.aborted) throw new Error(ABANDONED);
      if (otherVersion) return await this.leaveToOthers(taken);
      this.onNotice(`A job failed: ${messageOf(error)}`);
      throw new Error(writeFailure(error));
    } finally {
      clearInterval(looking);
    }
  }

  /** The owner is told, so that it does not wait for ever if every worker does this. */
  private async leaveToOthers(job: Job<Posted>): Promise<never> {
    const { connection, bullmq } = this.server;
    const { owner } = job.data;
    if (!this.refused.has(owner)) this.onNotice(`Leaving a command's jobs to other workers. ${OTHER_VERSION}`);
    this.refused.add(owner);
    this.pause();
    const key = refusersKey(owner);
    await Promise.all([
      connection.sadd(key, this.id),
      connection.expire(key, OWNER_SECONDS),
      job.moveToWait(job.token),
    ]);
    // This tells BullMQ that the job has neither finished nor failed.
    throw new bullmq.WaitingError();
  }

  private pause(): void {
    if (this.closing) return;
    this.worker.pause(true).catch(this.server.warn);
    clearTimeout(this.pauseTimer);
    this.pauseTimer = setTimeout(() => this.worker.resume(), PAUSE_MILLISECONDS);
  }

  /** BullMQ removes an old result only when a later job ends, so the keys that hold one are made to expire. */
  private async tidy(job: Job<Posted>): Promise<void> {
    // An abandoned job has no result, and its owner may be posting it again under the same key.
    const names = ["events", "completed", "failed", ...(job.failedReason === ABANDONED ? [] : [`${job.id}`])];
    const [gone] = await Promise.all([
      this.isGone(job.data.owner),
      ...names.map((name) => this.server.connection.expire(this.worker.toKey(name), RESULT_SECONDS)),
    ]);
    if (gone) await job.remove();
  }

  private async isGone(owner: string): Promise<boolean> {
    return (await this.server.connection.exists(ownerKey(owner))) === 0;
  }
}
