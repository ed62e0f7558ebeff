import { messageOf, PolicygradError } from "../base/errors.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { settle } from "../base/resources.js";
import { loadParts, type StateDict, type Stateful, type StateReader, saveParts } from "../base/stateful.js";
import type { Yielder } from "../base/yielder.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import type { VectorEnv } from "../environment/vector-env.js";
import type { PolicyLike } from "../evaluation/players.js";
import { TooLargeError } from "../kernels/learning-arena.js";
import type { Learner } from "../learner/learner.js";
import type { ResolvedOptions } from "../options/options.js";
import type { Device } from "../parallel/device.js";
import type { Policy } from "../policy/policy.js";
import { Collector, type Partition, type Player, STEP_CAP, sortBatch } from "../rollout/collector.js";
import type { InFlight } from "../rollout/in-flight.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { League } from "../selfplay/league.js";
import { episodesInBatch, expectedEpisodeSize } from "./batch-size.js";
import { writeCheckpoint } from "./checkpoint.js";
import { adviseSmallerBatch } from "./memory-budget.js";
import {
  judgeParallelGain,
  openRolloutWorkers,
  type RolloutWorker,
  rolloutWorkerFactories,
  type Snapshot,
} from "./rollout-worker.js";
import { appendBatch, type BatchSummary, decodeBatch, joinSummaries } from "./sample-batch.js";

/** After this many batches in a row with nothing to learn from, the run fails. */
const MAX_EMPTY_BATCHES = 1000;
const NOTHING_TO_LEARN =
  "There is no decision to learn from: every slot stays empty, or every move is part of a random opening. " +
  "Fill a slot, or lower randomOpening.";
/** A guess at the steps of an episode, before any has been played. */
const TYPICAL_EPISODE = 64;

/** A policy that learns, and the buffer for its experience. */
export interface Role {
  readonly learner: Learner;
  readonly rollout: RolloutBuffer;
}

/** Has a queue's workers play episodes `first` to `first + count − 1` with a snapshot's policy, and returns their encoded batches. */
export type RemoteCollector = (
  snapshot: Uint8Array,
  first: number,
  count: number,
  yielder: Yielder,
) => Promise<Uint8Array[]>;

export interface SamplerSettings {
  readonly env: EnvDefinition;
  readonly options: ResolvedOptions;
  readonly opponent?: PolicyLike;
  readonly remote?: RemoteCollector;
  /** Set on a rollout worker. */
  readonly partition?: Partition;
}

/** Collects a run's training batches: on this thread, on several, or from a queue's workers. The rows are the same. */
export class Sampler implements Stateful {
  collector: Collector;
  /** The opponents, where there are several seats. */
  readonly league: League | undefined;
  /** The threads that run the remaining copies. */
  workers: RolloutWorker[] = [];
  private readonly self: Player;
  private mayStartWorkers: boolean;
  /** The league's `lastSnapshotAt` when the workers last got its state. */
  private leagueSentAt = -1;
  private episodesEnded = 0;
  /** The mean decisions in a trajectory of the latest batch, and in an episode, which may hold several trajectories. */
  private trajectorySize = Infinity;
  private episodeSize: number;

  constructor(
    private readonly device: Device,
    public vectorEnv: VectorEnv,
    private readonly role: Role,
    private readonly settings: SamplerSettings,
  ) {
    const { env, options, opponent, remote, partition } = settings;
    const { learner, rollout } = role;
    const envContext = { env, arena: device.arena, masked: vectorEnv.masked };
    this.self = { rollout, act: (columns, first, count, streams) => learner.act(columns, first, count, streams) };
    this.episodeSize = expectedEpisodeSize(env);
    this.league = seatsOf(env) > 1 ? new League(this.self, learner.actor, envContext, options, opponent) : undefined;
    this.collector = this.createCollector(partition);
    // A function cannot be sent to a thread, and a BLAS may round a row differently when it has fewer rows at once.
    const canUseThreads =
      rolloutWorkerFactories.has(env.create) && typeof opponent !== "function" && device.backend !== "blas";
    this.mayStartWorkers =
      canUseThreads && !env.live && !remote && !options.workers && Math.min(device.pool.threads, options.envs) > 1;
  }

  /** Fills the rollout buffer with the next batch, or with `count` whole episodes. */
  async collect(
    yielder: Yielder,
    { gamma = 1, count = episodesInBatch(this.settings.options, this.trajectorySize, this.episodeSize) } = {},
  ): Promise<BatchSummary> {
    const { learner, rollout } = this.role;
    this.collector.gamma = gamma;
    learner.normalizer.beforeRollout(learner.updateNumber);
    let summary = await this.collectOnce(count, yielder);
    for (let empty = 1; rollout.segments.length === 0; empty++) {
      if (empty === MAX_EMPTY_BATCHES) throw new PolicygradError(NOTHING_TO_LEARN);
      summary = joinSummaries([{ ...summary, runningLengths: [] }, await this.collectOnce(count, yielder)]);
    }
    learner.observe(rollout, summary.episodes);
    this.trajectorySize = rollout.rows.length / rollout.segments.length;
    this.episodeSize = rollout.rows.length / count;
    return summary;
  }

  /** Plays this thread's copies for the next `rolloutSteps` or, without that option, their share of `count` episodes from number `first` on. */
  async collectLocally(first: number, count: number, yielder: Yielder): Promise<BatchSummary> {
    const { collector } = this;
    const { rolloutSteps } = this.settings.options;
    const episodes = await (rolloutSteps
      ? collector.collectSteps(rolloutSteps, yielder)
      : collector.collectEpisodes(first, count, yielder));
    const { decisions, episodeLengths: runningLengths, rewardsAfterLeaving } = collector;
    return { episodes, decisions, runningLengths, rewardsAfterLeaving, metrics: await this.vectorEnv.takeMetrics() };
  }

  /** The state of each copy's latest episode. */
  async inFlight(): Promise<InFlight[]> {
    return (await Promise.all([this.collector, ...this.workers].map((one) => one.inFlight()))).flat();
  }

  loadSnapshot({ policy, arrays }: Snapshot): void {
    this.role.learner.loadPolicy(policy);
    if ("league.counts" in arrays) loadParts({ league: this.league }, arrays);
    this.collector.gamma = arrays.collector[0];
    this.collector.rewardsAfterLeaving = arrays.collector[1] === 1;
  }

  save(): StateDict {
    const { episodesEnded, trajectorySize, episodeSize } = this;
    return {
      counts: Float64Array.of(episodesEnded, trajectorySize, this.role.learner.normalizer.appliedFor, episodeSize),
      paysAfterLeaving: Float64Array.of(Number(this.collector.rewardsAfterLeaving)),
    };
  }

  load(read: StateReader): void {
    [this.episodesEnded, this.trajectorySize, this.role.learner.normalizer.appliedFor, this.episodeSize] =
      read("counts");
    this.collector.rewardsAfterLeaving = read("paysAfterLeaving")[0] === 1;
  }

  close(): Promise<void> {
    return settle(
      [this.vectorEnv, ...this.workers, ...(this.league ? [this.league.elo] : [])].map((one) => one.close()),
    );
  }

  private createCollector(partition: Partition | undefined): Collector {
    const { env, options } = this.settings;
    return new Collector(this.vectorEnv, {
      players: this.league?.players ?? [this.self],
      policyMapping: this.league?.policyMapping,
      randomOpening: options.randomOpening,
      seed: deriveSeed(options.seed, Purpose.training),
      maxSteps: env.maxSteps,
      stepCap: options.episodesPerUpdate ? STEP_CAP : Infinity,
      record: true,
      partition,
    });
  }

  /** With memory, acting needs the critic too, since that keeps a hidden state of its own. */
  private snapshot(withLeague: boolean): Snapshot {
    const { learner } = this.role;
    const { gamma, rewardsAfterLeaving } = this.collector;
    const policy = this.settings.options.memory > 0 ? learner.savePolicy() : learner.actor.save();
    const league = withLeague ? saveParts({ league: this.league }) : {};
    return { policy, arrays: { ...league, collector: Float64Array.of(gamma, Number(rewardsAfterLeaving)) } };
  }

  private async collectOnce(count: number, yielder: Yielder): Promise<BatchSummary> {
    const { env, options, remote } = this.settings;
    const { learner, rollout } = this.role;
    try {
      const summary = remote
        ? await this.collectFromQueue(remote, count, yielder)
        : (this.mayStartWorkers && (await this.collectOrStartWorkers(count, yielder))) ||
          (await this.collectOnThreads(count, yielder));
      this.episodesEnded += summary.episodes.length;
      return summary;
    } catch (error) {
      if (!(error instanceof TooLargeError)) throw error;
      throw new TooLargeError(
        error.problem,
        adviseSmallerBatch(options, env, count, rollout.maxRows, learner.updateNumber > 1),
      );
    }
  }

  private async collectFromQueue(remote: RemoteCollector, count: number, yielder: Yielder): Promise<BatchSummary> {
    const { options } = this.settings;
    const snapshot = writeCheckpoint({ ...this.snapshot(true), options, backend: this.device.backend, inFlight: [] });
    const batches = (await remote(snapshot, this.episodesEnded, count, yielder)).map(decodeBatch);
    this.role.rollout.clear();
    for (const batch of batches) appendBatch(this.role.rollout, batch);
    return joinSummaries(batches);
  }

  /** This thread plays its own copies while the workers play theirs. */
  private async collectOnThreads(count: number, yielder: Yielder): Promise<BatchSummary> {
    const { workers, episodesEnded: first, league } = this;
    if (workers.length === 0) return this.collectLocally(first, count, yielder);
    const snapshot = this.snapshot(league?.lastSnapshotAt !== this.leagueSentAt);
    this.leagueSentAt = league?.lastSnapshotAt ?? 0;
    const pending = Promise.all(workers.map((worker) => worker.collect(snapshot, first, count)));
    const [own, batches] = await awaitOwnThenWorkers(pending, this.collectLocally(first, count, yielder), yielder);
    for (const batch of batches) appendBatch(this.role.rollout, batch);
    const summary = joinSummaries([own, ...batches]);
    sortBatch(this.role.rollout.segments, summary.episodes, !this.settings.options.rolloutSteps);
    this.collector.rewardsAfterLeaving = summary.rewardsAfterLeaving;
    return summary;
  }

  /**
   * Begins the first batch on this thread, and times the environment. If more threads would be faster, the batch is
   * dropped, and the copies are opened again and shared out. Otherwise the batch is finished, and returned.
   */
  private async collectOrStartWorkers(count: number, yielder: Yielder): Promise<BatchSummary | undefined> {
    const { collector } = this;
    const { envs, rolloutSteps, steps } = this.settings.options;
    const inFlight = collector.inFlight();
    const judge = judgeParallelGain(rolloutSteps ? envs * rolloutSteps : count * TYPICAL_EPISODE, steps);
    const switchToThreads = new Error("More threads would collect faster");
    this.mayStartWorkers = false;
    collector.onRound = (milliseconds, waited) => {
      // Copies that return promises already wait side by side, and may share what they wait for.
      const verdict = !waited && judge(milliseconds / envs);
      if (verdict !== undefined) collector.onRound = undefined;
      if (verdict) throw switchToThreads;
    };
    try {
      return await this.collectLocally(this.episodesEnded, count, yielder);
    } catch (error) {
      if (error !== switchToThreads) throw error;
    } finally {
      collector.onRound = undefined;
    }
    await this.reopen(Math.min(this.device.pool.threads, envs), inFlight, yielder);
  }

  /** Closes the copies, opens them again on this many threads, and replays `inFlight`. If any worker fails to start, all copies stay on this thread. */
  private async reopen(threads: number, inFlight: readonly InFlight[], yielder: Yielder): Promise<void> {
    const { env, options, opponent: given } = this.settings;
    const { gamma, rewardsAfterLeaving } = this.collector;
    const { envs: total } = options;
    const firstCopyOf = (thread: number): number => Math.ceil((thread * total) / threads);
    const opponent = typeof given === "object" ? (given as Policy).toData() : (given as "random" | undefined);
    await this.vectorEnv.close();

    const settings = Array.from({ length: threads - 1 }, (_, index) => {
      const [first, end] = [firstCopyOf(index + 1), firstCopyOf(index + 2)];
      const own = { ...options, envs: end - first, threads: 1, backend: this.device.backend };
      return { options: own, partition: { first, total }, opponent };
    });
    try {
      this.workers = await openRolloutWorkers(env, settings, yielder);
    } catch (error) {
      if (!(error instanceof PolicygradError)) throw error;
      console.warn(`Collecting on one thread, since the environment cannot run on several. ${messageOf(error)}`);
      return this.reopen(1, inFlight, yielder);
    }
    this.vectorEnv = await openVectorEnv(env, { ...options, count: firstCopyOf(1) });
    this.collector = Object.assign(this.createCollector({ first: 0, total }), { gamma, rewardsAfterLeaving });
    const share = (thread: number): InFlight[] => inFlight.slice(firstCopyOf(thread), firstCopyOf(thread + 1));
    const resuming = Promise.all(
      this.workers.map((worker, index) => worker.resume(this.snapshot(true), share(index + 1))),
    );
    await awaitOwnThenWorkers(resuming, this.collector.resume(share(0), yielder), yielder);
  }
}

/** Waits for this thread's work before the workers', so that it has ended even if they fail. */
async function awaitOwnThenWorkers<Own, Theirs>(
  theirs: Promise<Theirs>,
  own: Promise<Own>,
  yielder: Yielder,
): Promise<[Own, Theirs]> {
  theirs.catch(() => {});
  return [await own, await yielder.waitFor(theirs)];
}
