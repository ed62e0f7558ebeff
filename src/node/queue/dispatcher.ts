import type { Queue, QueueEvents } from "bullmq";
import { PolicygradError } from "../../base/errors.js";
import type { EnvSource } from "../env-source.js";
import { fingerprintOf } from "../fingerprint.js";
import type { Job, OutcomeOf } from "../jobs/jobs.js";
import { connect, leave, PREFIX, queueName, type Server, workerName } from "./server.js";

/** What the queue holds. */
export interface Posted {
  readonly job: Job;
  readonly envOptions: EnvSource["envOptions"];
}

interface Pending {
  readonly job: Job;
  resolve(outcome: never): void;
  reject(error: Error): void;
}

const REVIEW_MILLISECONDS = 1000;
/** Workers that are starting get this many reviews to appear, before those of another version count as the only ones. */
const PATIENCE = 3;
/** A result that nobody takes is dropped after this many seconds. A trial's waits for its sweep to be run again. */
const KEPT = { episodes: { age: 600 }, trial: { age: 7 * 86_400 } };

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
  /** How many reviews in a row have found no worker. */
  private alone = 0;

  private constructor(
    private readonly server: Server,
    name: string,
    private readonly source: EnvSource,
    private readonly envName: string,
    private readonly onNotice: (message: string) => void,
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

  static async open(
    url: string,
    source: EnvSource,
    envName: string,
    onNotice: (message: string) => void,
  ): Promise<Dispatcher> {
    const name = queueName(await fingerprintOf(source.env));
    const dispatcher = new Dispatcher(await connect(url, onNotice), name, source, envName, onNotice);
    await dispatcher.events.waitUntilReady();
    return dispatcher;
  }

  /** A job whose id is already in the queue is not added again. It rejects with a `JobError` if the job itself fails. */
  run<Given extends Job>(id: string, job: Given): Promise<OutcomeOf<Given>> {
    return new Promise((resolve, reject) => {
      this.pending.set(id, { job, resolve, reject });
      this.post(id, job).catch(ignore);
    });
  }

  /** Takes back the jobs that no worker has begun. */
  close(): Promise<void> {
    const { queue, events, pending } = this;
    this.closed = true;
    clearTimeout(this.timer);
    const tidy = (): Promise<unknown> =>
      Promise.all([...[...pending.keys()].map((id) => queue.remove(id)), queue.trimEvents(0)]);
    return leave(this.server, tidy, [events, queue]);
  }

  /** Episodes go to the front, as a learner stands still until it has them. */
  private post(jobId: string, job: Job): Promise<unknown> {
    const kept = KEPT[job.kind];
    const options = { jobId, lifo: job.kind === "episodes", removeOnComplete: kept, removeOnFail: kept };
    return this.queue.add(job.kind, { job, envOptions: this.source.envOptions }, options);
  }

  private settle(id: string, outcome: unknown, failure?: string): void {
    const pending = this.pending.get(id);
    if (!pending) return;
    this.pending.delete(id);
    this.served = true;
    if (failure === undefined) pending.resolve(outcome as never);
    else pending.reject(new JobError(failure));
    this.queue.remove(id).catch(ignore);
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
    const underWay = new Set(await queue.getRanges(["waiting", "active"]));
    for (const [id, { job }] of asked.filter(([id]) => !underWay.has(id))) {
      const found = await queue.getJob(id);
      if (found?.finishedOn) this.settle(id, found.returnvalue, found.failedReason);
      else if (!found && pending.has(id) && !this.closed) await this.post(id, job);
    }
    this.alone = pending.size > 0 && (await queue.getWorkersCount()) === 0 ? this.alone + 1 : 0;
    if (this.alone === 1)
      this.onNotice(
        `Waiting for a worker at ${this.server.address}. Start one with: policygrad worker ENV --queue URL`,
      );
    if (this.alone < PATIENCE || this.served) return;
    if (!`${await this.server.connection.client("LIST")}`.includes(`:w:${workerName(this.envName)}`)) return;
    const refusal = `The workers refuse these jobs: they have a different version of the environment "${this.envName}", or of policygrad. Start them again on this one.`;
    for (const { reject } of pending.values()) reject(new PolicygradError(refusal));
  }
}

export class JobError extends PolicygradError {}

/** The connection says when it is lost, and the next review makes up for whatever failed. */
function ignore(): void {}
