import type { JobType, Queue, QueueEvents } from "bullmq";
import { PolicygradError } from "../../base/errors.js";
import type { EnvSource } from "../envs/env-source.js";
import { type Job, OTHER_VERSION, type OutcomeOf } from "../jobs/jobs.js";
import {
  ABANDONED,
  identify,
  OWNER_SECONDS,
  ownerKey,
  type Posted,
  PREFIX,
  partOptions,
  RESULT_SECONDS,
  readFailure,
  refusersKey,
  workerName,
} from "./protocol.js";
import { isRefusal, Server } from "./server.js";

export interface Client {
  /** Tells this run's or sweep's jobs from others. */
  readonly owner: string;
  readonly source: EnvSource;
  readonly envName: string;
  readonly onNotice: (message: string) => void;
}

interface Pending {
  readonly job: Job;
  resolve(outcome: never): void;
  reject(error: Error): void;
}

const REVIEW_MILLISECONDS = 1000;
/** Workers that are starting get this many reviews to appear, before those of another version count as the only ones. */
const PATIENCE = 3;
const KEPT = { age: RESULT_SECONDS };

/**
 * Has workers do jobs on one environment, and gives each outcome once. Events make that quick. A regular review makes
 * it sure: it finds the outcomes whose events were missed, and posts again what a restarted server has lost.
 */
export class Dispatcher {
  private readonly queue: Queue<Posted>;
  private readonly events: QueueEvents;
  private readonly pending = new Map<string, Pending>();
  private timer: NodeJS.Timeout | undefined;
  private closed = false;
  /** Once there is one, every job rejects with it. */
  private failure: Error | undefined;
  private served = false;
  private settledLately = false;
  /** How many reviews in a row have found none of our jobs being done. */
  private idle = 0;
  /** How many reviews in a row have found that every worker leaves our jobs to others. */
  private refused = 0;

  private constructor(
    private readonly server: Server,
    name: string,
    private readonly fingerprint: string,
    private readonly client: Client,
  ) {
    const { bullmq, connection } = server;
    // An event holds its job's outcome, so few are kept.
    this.queue = new bullmq.Queue(name, { connection, prefix: PREFIX, streams: { events: { maxLen: 100 } } });
    this.events = new bullmq.QueueEvents(name, { connection, prefix: PREFIX });
    this.events.on("completed", ({ jobId, returnvalue }) => this.settle(jobId, returnvalue));
    this.events.on("failed", ({ jobId, failedReason }) => this.settle(jobId, undefined, failedReason));
  }

  static async open(url: string, client: Client): Promise<Dispatcher> {
    const { queue: name, fingerprint } = await identify(client.source);
    const server = await Server.connect(url, client.onNotice);
    const dispatcher = new Dispatcher(server, name, fingerprint, client);
    const { queue, events, onError } = dispatcher;
    try {
      await Promise.all([server.watch(queue, onError), server.watch(events, onError), dispatcher.announce()]);
    } catch (error) {
      const failure = server.giveUp(error);
      await dispatcher.close();
      throw failure;
    }
    dispatcher.reviewLater();
    return dispatcher;
  }

  /** A job whose name is already in the queue is not added again. It rejects with a `JobError` if the job itself fails. */
  run<Given extends Job>(name: string, job: Given): Promise<OutcomeOf<Given>> {
    const id = `${this.client.owner}-${name}`;
    if (this.failure) return Promise.reject(this.failure);
    return new Promise((resolve, reject) => {
      this.pending.set(id, { job, resolve, reject });
      this.post(id, job).catch(this.onError);
    });
  }

  /** Takes back the jobs that no worker has begun. Workers soon drop the others. */
  close(): Promise<void> {
    const { queue, events, pending, server } = this;
    const { owner } = this.client;
    this.closed = true;
    clearTimeout(this.timer);
    const tidy = (): Promise<unknown> =>
      Promise.all([
        server.connection.del(ownerKey(owner), refusersKey(owner)),
        ...[...pending.keys()].map((id) => queue.remove(id)),
        queue.trimEvents(0),
      ]);
    return server.leave([events, queue], tidy);
  }

  /** A refusal would only be repeated, so it ends the work. Reviews make up for what any other error cost. */
  private readonly onError = (error: unknown): void => {
    if (isRefusal(error) && !this.closed) this.fail(this.server.giveUp(error));
    else this.server.warn(error);
  };

  private fail(failure: Error): void {
    this.failure ??= failure;
    for (const { reject } of this.pending.values()) reject(this.failure);
  }

  /** Episodes go to the front, as a learner stands still until it has them. */
  private post(jobId: string, job: Job): Promise<unknown> {
    const { owner, source } = this.client;
    const options = { jobId, lifo: job.kind === "episodes", removeOnComplete: KEPT, removeOnFail: KEPT };
    return this.queue.add(
      job.kind,
      { job, owner, envOptions: partOptions(source.envOptions).plain, fingerprint: this.fingerprint },
      options,
    );
  }

  private announce(): Promise<unknown> {
    return this.server.connection.set(ownerKey(this.client.owner), 1, "EX", OWNER_SECONDS);
  }

  private settle(id: string, outcome: unknown, failure?: string): void {
    const pending = this.pending.get(id);
    if (!pending) return;
    this.queue.remove(id).catch(this.onError);
    if (failure === ABANDONED) return;
    this.pending.delete(id);
    this.served = this.settledLately = true;
    if (failure === undefined) pending.resolve(outcome as never);
    else pending.reject(new JobError(...readFailure(failure)));
  }

  private reviewLater(): void {
    if (this.closed) return;
    this.timer = setTimeout(
      () =>
        this.review()
          .catch(this.onError)
          .finally(() => this.reviewLater()),
      REVIEW_MILLISECONDS,
    );
  }

  /** It takes a few round trips however many jobs there are, so the owner's key is always renewed in time. */
  private async review(): Promise<void> {
    const { pending } = this;
    const ours = (ids: string[]): string[] => ids.filter((id) => pending.has(id));
    const [, finished, active, refusers] = await Promise.all([
      this.announce(),
      this.listJobs("completed", "failed"),
      this.listJobs("active"),
      this.server.connection.smembers(refusersKey(this.client.owner)),
    ]);
    await Promise.all(ours(finished).map((id) => this.takeOutcome(id)));
    const busy = pending.size === 0 || this.settledLately || ours(active).length > 0;
    this.settledLately = false;
    this.idle = busy ? 0 : this.idle + 1;
    // The list of waiting jobs may be long, so it is read only when the work stands still.
    if (!busy) await this.postMissing();
    // To be told about the workers is a help, but a server may forbid it and still do the jobs.
    if (!busy || refusers.length > 0) await this.lookForWorkers(refusers).catch(this.server.warn);
  }

  private listJobs(...states: JobType[]): Promise<string[]> {
    return this.queue.getRanges(states, 0, -1);
  }

  private async takeOutcome(id: string): Promise<void> {
    const found = await this.queue.getJob(id);
    if (found?.finishedOn) this.settle(id, found.returnvalue, found.failedReason);
  }

  /** A job that has just finished is among them, but to post an id that the queue still has does nothing. */
  private async postMissing(): Promise<void> {
    const underWay = new Set(await this.listJobs("waiting", "active"));
    if (this.closed) return;
    await Promise.all([...this.pending].map(([id, { job }]) => underWay.has(id) || this.post(id, job)));
  }

  private async lookForWorkers(refusers: readonly string[]): Promise<void> {
    const { queue, server } = this;
    const { envName, onNotice } = this.client;
    const workers = await queue.getWorkers();
    const allRefuse =
      workers.length > 0 && workers.every(({ rawname }) => refusers.some((name) => rawname?.endsWith(name)));
    this.refused = allRefuse ? this.refused + 1 : 0;
    if (allRefuse) {
      if (this.refused !== PATIENCE) return;
      if (this.served) onNotice(`Waiting for a worker at ${server.address}: all refuse these jobs. ${OTHER_VERSION}`);
      else this.fail(new PolicygradError(`The workers refuse these jobs. ${OTHER_VERSION}`));
      return;
    }
    if (workers.length > 0) {
      if (this.idle === PATIENCE) onNotice(`Waiting for a worker at ${server.address}: all are busy with other jobs.`);
      return;
    }
    if (this.idle === 1)
      onNotice(`Waiting for a worker at ${server.address}. Start one with: policygrad worker ENV --queue URL`);
    if (this.idle < PATIENCE || this.served) return;
    if (!`${await server.connection.client("LIST")}`.includes(`:w:${workerName(envName)}`)) return;
    const refusal =
      `The workers refuse these jobs: they have a different version of the environment "${envName}" or of policygrad, ` +
      "or other text in an --env-option. Start them again on the same.";
    this.fail(new PolicygradError(refusal));
  }
}

export class JobError extends PolicygradError {}
