import type { Job, Worker } from "bullmq";
import { messageOf } from "../../base/errors.js";
import type { EnvSource } from "../envs/env-source.js";
import type { JobPool } from "../jobs/job-pool.js";
import { OTHER_VERSION } from "../jobs/jobs.js";
import {
  ABANDONED,
  encodeFailure,
  type JobData,
  OWNER_TTL_SECONDS,
  ownerKeys,
  PREFIX,
  RESULT_TTL_SECONDS,
  splitOptions,
  workerName,
} from "./protocol.js";
import { isReplyError, type Server } from "./server.js";

/** A dead worker's lock expires within four seconds. Two stall checks later, another worker can take its job. */
const LOCK_OPTIONS = {
  lockDuration: 4000,
  lockRenewTime: 1000,
  stalledInterval: 1000,
  maxStalledCount: 20,
  runRetryDelay: 500,
};

/** How often a running job checks that its owner is still alive. */
const OWNER_CHECK_MILLISECONDS = 2000;
/** How long the consumer pauses after a job for another version of the environment, or an error from the server. */
const PAUSE_MILLISECONDS = 2000;

/** Takes one environment's jobs from its queue, and runs them on the job pool. */
export class Consumer {
  readonly ready: Promise<void>;
  private readonly id = crypto.randomUUID();
  private readonly worker: Worker<JobData>;
  /** The owners for which a version mismatch has already been reported. */
  private readonly reportedOwners = new Set<string>();
  private pauseTimer: NodeJS.Timeout | undefined;
  private closing = false;

  constructor(
    private readonly server: Server,
    private readonly jobPool: JobPool,
    private readonly served: { source: EnvSource; name: string; queue: string },
    concurrency: number,
  ) {
    const name = `${workerName(served.name)}-${this.id}`;
    const options = { ...LOCK_OPTIONS, connection: server.connection, prefix: PREFIX, name, concurrency };
    this.worker = new server.bullmq.Worker<JobData>(served.queue, (job) => this.runJob(job), options)
      .on("completed", (job) => this.cleanUp(job).catch(server.warn))
      .on("failed", (job) => job && this.cleanUp(job).catch(server.warn));
    this.ready = server.watch(this.worker, (error) => {
      server.warn(error);
      // Without a pause, BullMQ would retry the failed command in a tight loop.
      if (isReplyError(error)) this.pause();
    });
  }

  close(): Promise<void> {
    this.closing = true;
    clearTimeout(this.pauseTimer);
    return this.worker.close(true);
  }

  private async runJob(queued: Job<JobData>): Promise<unknown> {
    const { job, owner, envOptions, fingerprint } = queued.data;
    const { source } = this.served;
    const abandoned = new AbortController();
    const checkOwner = (): Promise<unknown> =>
      this.isOwnerGone(owner).then((gone) => gone && abandoned.abort(), this.server.warn);
    const ownerTimer = setInterval(checkOwner, OWNER_CHECK_MILLISECONDS);
    const merged = { ...splitOptions(envOptions).plain, ...splitOptions(source.envOptions).text };
    try {
      // An episode job is too short to be worth an extra round trip before it starts.
      if (job.kind === "trial") await checkOwner();
      return await this.jobPool.run(job, { source: { ...source, envOptions: merged }, fingerprint }, abandoned.signal);
    } catch (error) {
      const otherVersion = messageOf(error) === OTHER_VERSION;
      if (otherVersion && !this.closing) await checkOwner();
      // A job that is interrupted by closing has not failed. Its lock expires, and another worker takes it.
      if (this.closing) return new Promise(() => {});
      if (abandoned.signal.aborted) throw new Error(ABANDONED);
      if (otherVersion) return await this.requeue(queued);
      this.server.onNotice(`A job failed: ${messageOf(error)}`);
      throw new Error(encodeFailure(error));
    } finally {
      clearInterval(ownerTimer);
    }
  }

  /** Puts the job back and records the mismatch, so that the owner does not wait for ever if no worker matches. */
  private async requeue(job: Job<JobData>): Promise<never> {
    const { connection, bullmq, onNotice } = this.server;
    const { owner } = job.data;
    if (!this.reportedOwners.has(owner)) onNotice(`Leaving a command's jobs to other workers. ${OTHER_VERSION}`);
    this.reportedOwners.add(owner);
    this.pause();
    const key = ownerKeys(owner).mismatched;
    await Promise.all([
      connection.sadd(key, this.id),
      connection.expire(key, OWNER_TTL_SECONDS),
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
  private async cleanUp(job: Job<JobData>): Promise<void> {
    // An abandoned job has no result, and its owner may be submitting it again under the same key.
    const names = ["events", "completed", "failed", ...(job.failedReason === ABANDONED ? [] : [`${job.id}`])];
    const [gone] = await Promise.all([
      this.isOwnerGone(job.data.owner),
      ...names.map((name) => this.server.connection.expire(this.worker.toKey(name), RESULT_TTL_SECONDS)),
    ]);
    if (gone) await job.remove();
  }

  private async isOwnerGone(owner: string): Promise<boolean> {
    return (await this.server.connection.exists(ownerKeys(owner).alive)) === 0;
  }
}
