import type { Queue, QueueEvents } from "bullmq";
import { PolicygradError } from "../../base/errors.js";
import type { EnvSource } from "../env-source.js";
import { fingerprintOf } from "../fingerprint.js";
import type { Job, OutcomeOf } from "../jobs/jobs.js";
import { ABANDONED, ownerKey, type Posted, PREFIX, partOptions, queueName, workerName } from "./protocol.js";
import { connect, ignore, leave, type Server } from "./server.js";

interface Client {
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
/** An owner that has not been heard from for this long is taken for dead. */
const OWNER_SECONDS = 30;
/** A result that nobody takes is dropped after this many seconds. */
const KEPT = { age: 3600 };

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
  private served = false;
  private settledLately = false;
  /** How many reviews in a row have found none of our jobs being done. */
  private idle = 0;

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
    this.queue.on("error", ignore);
    this.events.on("error", ignore);
    this.reviewLater();
  }

  static async open(url: string, client: Client): Promise<Dispatcher> {
    const [name, fingerprint] = [await queueName(client.source), await fingerprintOf(client.source)];
    const dispatcher = new Dispatcher(await connect(url, client.onNotice), name, fingerprint, client);
    await Promise.all([dispatcher.events.waitUntilReady(), dispatcher.announce()]);
    return dispatcher;
  }

  /** A job whose name is already in the queue is not added again. It rejects with a `JobError` if the job itself fails. */
  run<Given extends Job>(name: string, job: Given): Promise<OutcomeOf<Given>> {
    const id = `${this.client.owner}-${name}`;
    return new Promise((resolve, reject) => {
      this.pending.set(id, { job, resolve, reject });
      this.post(id, job).catch(ignore);
    });
  }

  /** Takes back the jobs that no worker has begun. Workers soon drop the others. */
  close(): Promise<void> {
    const { queue, events, pending } = this;
    this.closed = true;
    clearTimeout(this.timer);
    const tidy = (): Promise<unknown> =>
      Promise.all([
        ...[...pending.keys()].map((id) => queue.remove(id)),
        queue.trimEvents(0),
        this.server.connection.del(ownerKey(this.client.owner)),
      ]);
    return leave(this.server, tidy, [events, queue]);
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
    this.queue.remove(id).catch(ignore);
    if (failure === ABANDONED) return;
    this.pending.delete(id);
    this.served = this.settledLately = true;
    if (failure === undefined) pending.resolve(outcome as never);
    else pending.reject(new JobError(failure));
  }

  private reviewLater(): void {
    if (this.closed) return;
    this.timer = setTimeout(
      () =>
        this.review()
          .catch(ignore)
          .finally(() => this.reviewLater()),
      REVIEW_MILLISECONDS,
    );
  }

  private async review(): Promise<void> {
    const { queue, pending } = this;
    const asked = [...pending];
    await this.announce();
    const underWay = new Set(await queue.getRanges(["waiting", "active"]));
    for (const [id, { job }] of asked.filter(([id]) => !underWay.has(id))) {
      const found = await queue.getJob(id);
      if (found?.finishedOn) this.settle(id, found.returnvalue, found.failedReason);
      else if (!found && pending.has(id) && !this.closed) await this.post(id, job);
    }
    await this.lookForWorkers();
  }

  private async lookForWorkers(): Promise<void> {
    const { queue, pending, server } = this;
    const { envName, onNotice } = this.client;
    const busy =
      pending.size === 0 || this.settledLately || (await queue.getRanges(["active"])).some((id) => pending.has(id));
    this.settledLately = false;
    this.idle = busy ? 0 : this.idle + 1;
    if (busy) return;
    if ((await queue.getWorkersCount()) > 0) {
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
    for (const { reject } of pending.values()) reject(new PolicygradError(refusal));
  }
}

export class JobError extends PolicygradError {}
