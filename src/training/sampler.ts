import { PolicygradError } from "../base/errors.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { settle } from "../base/resources.js";
import { loadParts, type StateDict, type Stateful, type StateReader, saveParts } from "../base/stateful.js";
import type { Yielder } from "../base/yielder.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import type { VectorEnv } from "../environment/vector-env.js";
import type { PolicyLike } from "../evaluation/players.js";
import { TooLargeError } from "../kernels/learning-arena.js";
import type { Learner } from "../learner/learner.js";
import type { ResolvedOptions } from "../options/options.js";
import type { Device } from "../parallel/device.js";
import { Collector, type Player, STEP_CAP } from "../rollout/collector.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { League } from "../selfplay/league.js";
import { episodesInBatch, expectedEpisodeSize } from "./batch-size.js";
import { type Checkpoint, writeCheckpoint } from "./checkpoint.js";
import { adviseSmallerBatch } from "./memory-budget.js";
import { type BatchSummary, joinSummaries, loadBatches } from "./sample-batch.js";

/** After this many batches in a row with nothing to learn from, the run fails. */
const MAX_EMPTY_BATCHES = 1000;
const NOTHING_TO_LEARN =
  "There is no decision to learn from: every slot stays empty, or every move is part of a random opening. " +
  "Fill a slot, or lower randomOpening.";

/** A policy that learns, and the buffer for its experience. */
export interface Role {
  readonly learner: Learner;
  readonly rollout: RolloutBuffer;
}

/** Has workers play episodes `first` to `first + count − 1` with a snapshot's policy, and returns their encoded batches in order. */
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
}

/** Collects a run's training batches, on its own copies of the environment or from a queue's workers. */
export class Sampler implements Stateful {
  readonly collector: Collector;
  /** The opponents, where there are several seats. */
  readonly league: League | undefined;
  private episodesEnded = 0;
  /** The mean decisions in a trajectory of the latest batch, and in an episode, which may hold several trajectories. */
  private trajectorySize = Infinity;
  private episodeSize: number;

  constructor(
    private readonly device: Device,
    readonly vectorEnv: VectorEnv,
    private readonly role: Role,
    private readonly settings: SamplerSettings,
  ) {
    const { env, options, opponent } = settings;
    const { learner, rollout } = role;
    const self: Player = {
      rollout,
      act: (columns, first, count, streams) => learner.act(columns, first, count, streams),
    };
    const envContext = { env, arena: device.arena, masked: vectorEnv.masked };
    this.episodeSize = expectedEpisodeSize(env);
    this.league = seatsOf(env) > 1 ? new League(self, learner.actor, envContext, options, opponent) : undefined;
    this.collector = new Collector(vectorEnv, {
      players: this.league?.players ?? [self],
      policyMapping: this.league?.policyMapping,
      randomOpening: options.randomOpening,
      seed: deriveSeed(options.seed, Purpose.training),
      maxSteps: env.maxSteps,
      stepCap: options.episodesPerUpdate ? STEP_CAP : Infinity,
      record: true,
    });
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
      summary = joinSummaries([summary, await this.collectOnce(count, yielder)]);
    }
    learner.observe(rollout, summary.episodes);
    this.trajectorySize = rollout.rows.length / rollout.segments.length;
    this.episodeSize = rollout.rows.length / count;
    return summary;
  }

  /** Plays the next `rolloutSteps` on this thread's copies or, without that option, `count` episodes from number `first` on. */
  async collectLocally(first: number, count: number, yielder: Yielder): Promise<BatchSummary> {
    const { collector } = this;
    const { rolloutSteps } = this.settings.options;
    const episodes = await (rolloutSteps
      ? collector.collectSteps(rolloutSteps, yielder)
      : collector.collectEpisodes(first, count, yielder));
    return { episodes, decisions: collector.decisions, metrics: await this.vectorEnv.takeMetrics() };
  }

  /** Makes this sampler play as the one that wrote the snapshot would. */
  loadSnapshot({ policy, arrays }: Checkpoint): void {
    this.role.learner.loadPolicy(policy);
    loadParts({ league: this.league }, arrays);
    [this.collector.gamma] = arrays.gamma;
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
    return settle([this.vectorEnv.close(), this.league?.elo.close() ?? Promise.resolve()]);
  }

  /** A checkpoint with only what acting needs. With memory that includes the critic, which keeps a hidden state too. */
  private writeSnapshot(): Uint8Array {
    const { options } = this.settings;
    const { learner } = this.role;
    const policy = options.memory > 0 ? learner.savePolicy() : learner.actor.save();
    const arrays = { ...saveParts({ league: this.league }), gamma: Float64Array.of(this.collector.gamma) };
    return writeCheckpoint({ policy, options, backend: this.device.backend, arrays, inFlight: [] });
  }

  private async collectOnce(count: number, yielder: Yielder): Promise<BatchSummary> {
    const { env, options, remote } = this.settings;
    const { learner, rollout } = this.role;
    try {
      const summary = remote
        ? loadBatches(rollout, await remote(this.writeSnapshot(), this.episodesEnded, count, yielder))
        : await this.collectLocally(this.episodesEnded, count, yielder);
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
}
