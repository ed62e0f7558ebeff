import { learnerState } from "../algorithms/learner-state.js";
import { type UpdateDiagnostics, update } from "../algorithms/update.js";
import { PolicygradError } from "../base/errors.js";
import { deriveSeed, Purpose } from "../base/random.js";
import { closeAfterFailure, settle } from "../base/resources.js";
import type { Stateful } from "../base/stateful.js";
import type { Yielder } from "../base/yielder.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import type { VectorEnv } from "../environment/vector-env.js";
import type { Estimator } from "../estimators/trajectory.js";
import type { PolicyLike } from "../evaluation/players.js";
import { actingArena } from "../kernels/acting.js";
import { releaseArena } from "../kernels/backends.js";
import { TooLargeError } from "../kernels/learning-arena.js";
import { Estimation } from "../learner/advantages.js";
import { Learner } from "../learner/learner.js";
import { memorySizeOf } from "../learner/model.js";
import { Normalizer } from "../learner/observation-normalizer.js";
import type { Coefficients, ResolvedOptions } from "../options/options.js";
import { type Engine, openEngine } from "../parallel/platform.js";
import { logProbabilitiesOf } from "../policy/likelihood.js";
import type { Policy } from "../policy/policy.js";
import { actorShape, type EnvironmentRecord, type PolicySpec } from "../policy/spec.js";
import { Collector, type Player, STEP_CAP } from "../rollout/collector.js";
import { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { League } from "../selfplay/league.js";
import { layOut } from "../spaces/layout.js";
import { episodesInBatch, expectedEpisodeSize } from "./batch-size.js";
import { adviseSmallerBatch, bytesForPlayers, expectedRows, requireRoom } from "./memory-budget.js";
import { type Batch, joinBatches, loadBatches, type RemoteCollector, writeSnapshot } from "./sample-batch.js";

/** After this many batches in a row with nothing to learn from, there will be none. */
const EMPTY_BATCHES = 1000;
const NOTHING_TO_LEARN =
  "There is no decision to learn from: every slot stays empty, or every move is part of a random opening. " +
  "Fill a slot, or lower randomOpening.";
/** This many episodes, or one for each copy, are taken to show the whole range of a task's observations. */
const WINDOW_EPISODES = 64;

/** What a run may be given besides its options. */
interface Extras {
  /** What the policy's file says that it was trained on. */
  readonly label?: EnvironmentRecord;
  readonly estimator?: Estimator;
  readonly startFrom?: Policy;
  readonly opponent?: PolicyLike;
  readonly remote?: RemoteCollector;
  /** The `index` of the first copy, where others of the same run are open elsewhere. */
  readonly firstIndex?: number;
}

/** The parts of a run, wired together: what the steps of the loop act on. */
export class Trainer {
  readonly learner: Learner;
  readonly rollout: RolloutBuffer;
  /** The rows of the latest batch's decisions. */
  rows: Int32Array = new Int32Array(0);
  readonly collector: Collector;
  /** The opponents, where there are several seats. */
  readonly league: League | undefined;
  private readonly estimation: Estimation;
  private readonly normalizer: Normalizer | undefined;
  private readonly remote: RemoteCollector | undefined;
  private episodesEnded = 0;
  /** The mean decisions in a trajectory of the latest batch, and in an episode, which may hold several trajectories. */
  private meanLength = Infinity;
  private episodeSize: number;
  /** The update for which the normaliser was last brought up to date. */
  private publishedFor = 0;
  private closing: Promise<void> | undefined;

  private constructor(
    readonly engine: Engine,
    readonly vectorEnv: VectorEnv,
    spec: PolicySpec,
    readonly options: ResolvedOptions,
    private readonly env: EnvDefinition,
    { estimator, startFrom, opponent, remote }: Extras,
  ) {
    this.remote = remote;
    this.learner = new Learner(engine, spec, options);
    const { actor } = this.learner;
    const hasCritic = startFrom !== undefined && this.learner.loadPolicy(startFrom.toData());
    this.episodeSize = expectedEpisodeSize(env);
    if (startFrom) {
      // This policy does not ignore its inputs, so the normaliser may not change under its first batch.
      this.publishedFor = 1;
      // Until the critic fits the new task its advantages are poor, and at full rate they would undo what the policy knows.
      if (this.learner.critic) this.learner.warmUp = 20;
    }
    this.estimation = new Estimation(this.learner, estimator, hasCritic);
    this.normalizer = options.normalizeObservations
      ? new Normalizer(actor.encoder, options.bias, Math.max(options.envs, WINDOW_EPISODES))
      : undefined;
    const shape = { layouts: actor.layouts, masked: spec.masked, hiddenSize: memorySizeOf(options) };
    // Opponents and evaluation allocate later. They get room below the batch, so that it can grow in place.
    const upper = engine.arena.split(bytesForPlayers(spec, options, env, engine.arena.limit));
    this.rollout = new RolloutBuffer(upper, shape, expectedRows(options, env));
    const self: Player = {
      rollout: this.rollout,
      act: (columns, first, count, streams) => this.learner.act(columns, first, count, streams),
    };
    const envContext = { env, arena: engine.arena, masked: spec.masked };
    this.league = seatsOf(env) > 1 ? new League(self, actor, envContext, options, opponent) : undefined;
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

  static async open(env: EnvDefinition, options: ResolvedOptions, extras: Extras = {}): Promise<Trainer> {
    const { observationSpace, actionSpace } = env;
    const { hidden, activation, bias, normalizeObservations, scaleActions = false, actionRepeat } = options;
    const spec = {
      observationSpace,
      actionSpace,
      hidden,
      ...(options.memory > 0 && { memory: options.memory }),
      activation,
      bias,
      normalizeObservations,
      scaleActions,
      actionRepeat,
      masked: false,
      environment: extras.label ?? { name: env.name },
    };
    requireRoom(spec, options, env);
    // The trained policy will need this memory. If it cannot be had, the run must fail now and not at its end.
    actingArena();
    const engine = await openEngine(options, actorShape(spec, layOut(spec)));
    let vectorEnv: VectorEnv | undefined;
    try {
      // Where others play, one copy is only asked whether it has masks.
      vectorEnv = await openVectorEnv(env, {
        ...options,
        count: extras.remote ? 1 : options.envs,
        firstIndex: extras.firstIndex,
      });
      return new Trainer(engine, vectorEnv, { ...spec, masked: vectorEnv.masked }, options, env, extras);
    } catch (error) {
      releaseArena(engine.arena);
      if (!vectorEnv) throw error;
      return closeAfterFailure(vectorEnv, error);
    }
  }

  /** All that a checkpoint needs but the policy and the episodes in flight. */
  get parts(): Record<string, Stateful | undefined> {
    const { collector } = this;
    const batches: Stateful = {
      save: () => ({
        counts: Float64Array.of(this.episodesEnded, this.meanLength, this.publishedFor, this.episodeSize),
        paysAfterLeaving: Float64Array.of(Number(collector.rewardsAfterLeaving)),
      }),
      load: (read) => {
        [this.episodesEnded, this.meanLength, this.publishedFor, this.episodeSize] = read("counts");
        collector.rewardsAfterLeaving = read("paysAfterLeaving")[0] === 1;
      },
    };
    return {
      learner: learnerState(this.learner),
      estimation: this.estimation,
      normalizer: this.normalizer,
      league: this.league,
      batches,
    };
  }

  /** What another trainer needs, besides the policy, to play as this one would. */
  get actingParts(): Record<string, Stateful | undefined> {
    const { collector, league } = this;
    const discount: Stateful = {
      save: () => ({ gamma: Float64Array.of(collector.gamma) }),
      load: (read) => {
        [collector.gamma] = read("gamma");
      },
    };
    return { discount, league };
  }

  /** Plays the next batch, or `count` whole episodes. The normaliser holds still from here to the end of an update. */
  async collect(
    yielder: Yielder,
    { gamma = 1, count = episodesInBatch(this.options, this.meanLength, this.episodeSize) } = {},
  ): Promise<Batch> {
    this.collector.gamma = gamma;
    if (this.publishedFor < this.learner.update) this.normalizer?.publish();
    let batch = await this.play(count, yielder);
    for (let empty = 1; this.rollout.segments.length === 0; empty++) {
      if (empty === EMPTY_BATCHES) throw new PolicygradError(NOTHING_TO_LEARN);
      const next = await this.play(count, yielder);
      batch = joinBatches([batch, next]);
    }
    this.rescoreCarriedDecisions();
    this.estimation.timeLimit.observe(batch.episodes, this.rollout);
    this.rows = this.rollout.decisionRows(this.options.memorySteps);
    this.meanLength = this.rows.length / this.rollout.segments.length;
    this.episodeSize = this.rows.length / count;
    this.normalizer?.observe(this.rollout.columns.observations, this.rows, batch.episodes.length);
    // A new policy ignores its inputs, so calibrating now does not change the policy that drew the first batch.
    if (this.publishedFor === 0) this.normalizer?.publish();
    this.publishedFor = this.learner.update;
    return batch;
  }

  /**
   * For a user's own episodes, which are in `rows`. If no batch has been played, the first that have more than one step
   * calibrate the normaliser. Until then, and for numbers that do not vary in them, observations are read as they are.
   */
  calibrate(): void {
    if (this.publishedFor > 0) return;
    if (this.rows.length > 1) {
      this.normalizer?.observe(this.rollout.columns.observations, this.rows, 0);
      this.publishedFor = this.learner.update;
    }
    this.normalizer?.publish(1);
  }

  async estimate(coefficients: Coefficients, yielder: Yielder): Promise<number | null> {
    const explainedVariance = await this.estimation.estimate(this.rollout, this.rows, coefficients, yielder);
    await this.league?.steady(this.rollout.columns, this.rows, yielder);
    return explainedVariance;
  }

  update(coefficients: Coefficients, yielder: Yielder): Promise<UpdateDiagnostics> {
    return update(this.learner, this.rollout, this.rows, this.estimation.prepareUpdate(coefficients), yielder);
  }

  /** Call when no other call is under way: the memory goes to the next run. */
  close(): Promise<void> {
    this.closing ??= settle([
      this.vectorEnv.close(),
      this.learner.close().then(() => releaseArena(this.engine.arena)),
      this.league?.elo.close() ?? Promise.resolve(),
    ]);
    return this.closing;
  }

  /** A decision from an earlier batch is learned from as if this policy had taken it, so that its ratio starts at 1. */
  private rescoreCarriedDecisions(): void {
    const { columns, segments } = this.rollout;
    const carried = segments.filter((segment) => segment.carried).map(({ rows }) => rows[0]);
    columns.order.set(carried);
    const logs = logProbabilitiesOf(this.learner.actor, columns, columns.order.subarray(0, carried.length));
    for (const [index, row] of carried.entries()) columns.logProbabilities[row] = logs[index];
  }

  private async play(count: number, yielder: Yielder): Promise<Batch> {
    const { collector, remote, options, episodesEnded } = this;
    let batch: Batch;
    try {
      if (remote) batch = loadBatches(this.rollout, await remote(writeSnapshot(this), episodesEnded, count, yielder));
      else {
        const episodes = await (options.rolloutSteps
          ? collector.collectSteps(options.rolloutSteps, yielder)
          : collector.collectEpisodes(episodesEnded, count, yielder));
        batch = { episodes, decisions: collector.decisions, metrics: await this.vectorEnv.takeMetrics() };
      }
    } catch (error) {
      if (!(error instanceof TooLargeError)) throw error;
      const advice = adviseSmallerBatch(options, this.env, count, this.rollout.mostRows, this.learner.update > 1);
      throw new TooLargeError(error.problem, advice);
    }
    this.episodesEnded += batch.episodes.length;
    return batch;
  }
}
