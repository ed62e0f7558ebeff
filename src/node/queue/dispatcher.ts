import type { JobType, Queue, QueueEvents } from "bullmq";
import { PolicygradError } from "../../base/errors.js";
import type { EnvSource } from "../envs/env-source.js";
import { type Job, OTHER_VERSION, type OutcomeOf } from "../jobs/jobs.js";
import {
  ABANDONED,
  decodeFailure,
  identifyEnv,
  type JobData,
  OWNER_TTL_SECONDS,
  ownerKeys,
  PREFIX,
  RESULT_TTL_SECONDS,
  splitOptions,
  workerName,
} from "./protocol.js";
import { isPermanentError, Server } from "./server.js";

export interface DispatcherSettings {
  /** The id of the run or sweep that submits the jobs. */
  readonly owner: string;
  readonly source: EnvSource;
  readonly envName: string;
  readonly onNotice: (message: string) => void;
}

const POLL_MILLISECONDS = 1000;
/** Workers have this many polls to start up, before the dispatcher concludes that no suitable worker exists. */
const GRACE_POLLS = 3;
const RETENTION = { age: RESULT_TTL_SECONDS };

/**
 * Submits jobs for one environment to the queue, and delivers each outcome once. Outcomes normally arrive as events. A
 * regular poll finds the outcomes whose events were missed, and resubmits the jobs that a restarted server has lost.
 */
export class Dispatcher {
  private readonly queue: Queue<JobData>;
  private readonly events: QueueEvents;
  private readonly pending = new Map<string, { job: Job; resolve(outcome: never): void; reject(error: Error): void }>();
  private timer: NodeJS.Timeout | undefined;
  private closed = false;
  /** The first fatal error. Every pending and later job rejects with it. */
  private failure: Error | undefined;
  private hasHadOutcome = false;
  private settledSincePoll = false;
  /** How many polls in a row have found none of this dispatcher's jobs running. */
  private idlePolls = 0;
  /** How many polls in a row have found that every worker has another version of the environment. */
  private mismatchPolls = 0;

  private constructor(
    private readonly server: Server,
    name: string,
    private readonly fingerprint: string,
    private readonly settings: DispatcherSettings,
  ) {
    const { bullmq, connection } = server;
    // Each event contains its job's whole outcome, so only a few events are kept.
    this.queue = new bullmq.Queue(name, { connection, prefix: PREFIX, streams: { events: { maxLen: 100 } } });
    this.events = new bullmq.QueueEvents(name, { connection, prefix: PREFIX });
    this.events.on("completed", ({ jobId, returnvalue }) => this.settle(jobId, returnvalue));
    this.events.on("failed", ({ jobId, failedReason }) => this.settle(jobId, undefined, failedReason));
  }

  static async open(url: string, settings: DispatcherSettings): Promise<Dispatcher> {
    const { queue: name, fingerprint } = await identifyEnv(settings.source);
    const server = await Server.connect(url, settings.onNotice);
    const dispatcher = new Dispatcher(server, name, fingerprint, settings);
    const { queue, events, onError } = dispatcher;
    try {
      await Promise.all([server.watch(queue, onError), server.watch(events, onError), dispatcher.renewOwnerKey()]);
    } catch (error) {
      const failure = server.fatalError(error);
      await dispatcher.close();
      throw failure;
    }
    dispatcher.schedulePoll();
    return dispatcher;
  }

  /** Submits a job, unless its name is already in the queue. It rejects with a `JobError` if the job itself fails. */
  run<Given extends Job>(name: string, job: Given): Promise<OutcomeOf<Given>> {
    const id = `${this.settings.owner}-${name}`;
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      this.pending.set(id, { job, resolve, reject });
      this.enqueue(id, job).catch(this.onError);
    });
  }

  /** Removes the jobs that have not started. Workers cancel the running ones when they find the owner's key gone. */
  close(): Promise<void> {
    const { queue, events, pending, server } = this;
    this.closed = true;
    clearTimeout(this.timer);
    const cleanUp = (): Promise<unknown> =>
      Promise.all([
        server.connection.del(Object.values(ownerKeys(this.settings.owner))),
        ...[...pending.keys()].map((id) => queue.remove(id)),
        queue.trimEvents(0),
      ]);
    return server.disconnect([events, queue], cleanUp);
  }

  /** A permanent error fails all jobs. After any other error, the next poll recovers what was lost. */
  private readonly onError = (error: unknown): void => {
    if (isPermanentError(error) && !this.closed) this.fail(this.server.fatalError(error));
    else this.server.warn(error);
  };

  private fail(failure: Error): void {
    this.failure ??= failure;
    for (const { reject } of this.pending.values()) reject(this.failure);
  }

  /** Episode jobs go to the front of the queue, because training is blocked until they finish. */
  private enqueue(jobId: string, job: Job): Promise<unknown> {
    const { owner, source } = this.settings;
    const options = { jobId, lifo: job.kind === "episodes", removeOnComplete: RETENTION, removeOnFail: RETENTION };
    const envOptions = splitOptions(source.envOptions).plain;
    return this.queue.add(job.kind, { job, owner, envOptions, fingerprint: this.fingerprint }, options);
  }

  private renewOwnerKey(): Promise<unknown> {
    return this.server.connection.set(ownerKeys(this.settings.owner).alive, 1, "EX", OWNER_TTL_SECONDS);
  }

  private settle(id: string, outcome: unknown, failure?: string): void {
    const pending = this.pending.get(id);
    if (!pending) return;
    this.queue.remove(id).catch(this.onError);
    if (failure === ABANDONED) return;
    this.pending.delete(id);
    this.hasHadOutcome = this.settledSincePoll = true;
    if (failure === undefined) pending.resolve(outcome as never);
    else pending.reject(new JobError(...decodeFailure(failure)));
  }

  private schedulePoll(): void {
    if (this.closed) return;
    this.timer = setTimeout(async () => {
      await this.poll().catch(this.onError);
      this.schedulePoll();
    }, POLL_MILLISECONDS);
  }

  /** A poll takes a few round trips however many jobs there are, so the owner's key is always renewed in time. */
  private async poll(): Promise<void> {
    const { pending } = this;
    const ours = (ids: string[]): string[] => ids.filter((id) => pending.has(id));
    const [, finished, active, mismatched] = await Promise.all([
      this.renewOwnerKey(),
      this.listJobs("completed", "failed"),
      this.listJobs("active"),
      this.server.connection.smembers(ownerKeys(this.settings.owner).mismatched),
    ]);
    await Promise.all(ours(finished).map((id) => this.fetchOutcome(id)));
    const busy = pending.size === 0 || this.settledSincePoll || ours(active).length > 0;
    this.settledSincePoll = false;
    this.idlePolls = busy ? 0 : this.idlePolls + 1;
    // The list of waiting jobs may be long, so it is read only when no job is making progress.
    if (!busy) await this.enqueueMissing();
    // A server may forbid listing its clients and still run jobs, so a failure here is only a warning.
    if (!busy || mismatched.length > 0) await this.checkWorkers(mismatched).catch(this.server.warn);
  }

  private listJobs(...states: JobType[]): Promise<string[]> {
    return this.queue.getRanges(states, 0, -1);
  }

  private async fetchOutcome(id: string): Promise<void> {
    const found = await this.queue.getJob(id);
    if (found?.finishedOn) this.settle(id, found.returnvalue, found.failedReason);
  }

  /** A job that has just finished also looks missing, but adding an id that the queue still holds does nothing. */
  private async enqueueMissing(): Promise<void> {
    const queued = new Set(await this.listJobs("waiting", "active"));
    if (this.closed) return;
    await Promise.all([...this.pending].map(([id, { job }]) => queued.has(id) || this.enqueue(id, job)));
  }

  private async checkWorkers(mismatched: readonly string[]): Promise<void> {
    const { queue, server } = this;
    const { envName, onNotice } = this.settings;
    const workers = await queue.getWorkers();
    const allMismatched =
      workers.length > 0 && workers.every(({ rawname }) => mismatched.some((name) => rawname?.endsWith(name)));
    this.mismatchPolls = allMismatched ? this.mismatchPolls + 1 : 0;
    if (allMismatched) {
      if (this.mismatchPolls !== GRACE_POLLS) return;
      if (this.hasHadOutcome)
        onNotice(`Waiting for a worker at ${server.address}: all refuse these jobs. ${OTHER_VERSION}`);
      else this.fail(new PolicygradError(`The workers refuse these jobs. ${OTHER_VERSION}`));
      return;
    }
    if (workers.length > 0) {
      if (this.idlePolls === GRACE_POLLS)
        onNotice(`Waiting for a worker at ${server.address}: all are busy with other jobs.`);
      return;
    }
    if (this.idlePolls === 1)
      onNotice(`Waiting for a worker at ${server.address}. Start one with: policygrad worker ENV --queue URL`);
    if (this.idlePolls < GRACE_POLLS || this.hasHadOutcome) return;
    if (!`${await server.connection.client("LIST")}`.includes(`:w:${workerName(envName)}`)) return;
    const refusal =
      `The workers refuse these jobs: they have a different version of the environment "${envName}" or of policygrad, ` +
      "or other text in an --env-option. Start them again on the same.";
    this.fail(new PolicygradError(refusal));
  }
}

export class JobError extends PolicygradError {}
