import { isList, mustBe, PolicygradError, UsageError } from "../base/errors.js";
import { logarithm } from "../base/logarithm.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import type { Stateful } from "../base/stateful.js";
import { measure } from "../kernels/arena.js";
import type { LearningArena } from "../kernels/learning-arena.js";
import { costOf, operationsOf } from "../network/layers/index.js";
import { parameterCount, unpack } from "../network/parameters.js";
import type { Coefficients, ResolvedOptions } from "../options/options.js";
import type { Device } from "../parallel/device.js";
import type { ThreadPool } from "../parallel/thread-pool.js";
import type { Actor } from "../policy/actor.js";
import type { PolicyData } from "../policy/spec.js";
import type { RolloutColumns } from "../rollout/columns.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { Minibatch } from "../rollout/minibatches.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { AdvantageEstimator } from "./advantages.js";
import type { Critic } from "./critic.js";
import { type UpdateDiagnostics, UpdateLog } from "./diagnostics.js";
import type { Loss } from "./loss.js";
import { allocateModel, type LearnerSettings, type LossStats, type Model, type NetworkName } from "./model.js";
import { initializeScales, ObservationNormalizer } from "./observation-normalizer.js";
import { rescaleAdam } from "./optimizer.js";
import { optimizerState } from "./optimizer-state.js";
import { Sharding } from "./sharding.js";
import { accumulateGradient, applyGradient, forward, reduceGradient, taskCount } from "./tasks.js";
import { Workspace } from "./workspace.js";

export const ACTOR: readonly NetworkName[] = ["actor"];
export const CRITIC: readonly NetworkName[] = ["critic"];
const BOTH = [...ACTOR, ...CRITIC];

/** Until the critic fits a new task its advantages are poor, so a fine-tuned actor's rate rises over this many updates. */
const WARM_UP_UPDATES = 20;
const USUAL_REMEDY = "Lower learningRate, or turn on normalizeObservations, normalizeRewards and maxGradientNorm.";

/**
 * One policy as it learns: its actor, any critic, their optimisers, and the normalisers. It knows nothing of
 * environments or of algorithms. Long methods are generators, which pause now and then to keep the event loop alive.
 */
export class Learner {
  readonly options: ResolvedOptions;
  readonly model: Model;
  readonly actor: Actor;
  readonly critic: Critic | undefined;
  readonly normalizer: ObservationNormalizer;
  /** The number of the update under way, from 1. */
  updateNumber = 1;
  private readonly networks: readonly NetworkName[];
  private readonly pool: ThreadPool;
  private readonly workspace: Workspace;
  private readonly sharding: Sharding;
  readonly advantages: AdvantageEstimator;
  private readonly warmUpUpdates: number;
  private log = new UpdateLog();
  private finalPolicy: PolicyData | undefined;

  constructor({ arena, pool }: Device, settings: LearnerSettings) {
    const { options, hasCritic, startFrom } = settings;
    this.options = options;
    this.pool = pool;
    this.model = allocateModel(arena, settings);
    this.workspace = Workspace.open(arena, this.model);
    const bytes = measure((counting: LearningArena) => new Workspace(counting, this.model));
    for (let thread = 1; thread < pool.threads; thread++)
      this.model.workspaceAddresses.push(arena.allocate(Uint8Array, bytes).byteOffset);
    ({ actor: this.actor, critic: this.critic } = this.workspace);
    this.networks = hasCritic ? BOTH : ACTOR;
    this.sharding = new Sharding(costOf(this.actor.network), this.model);

    this.initialize();
    const inheritedCritic = startFrom !== undefined && this.loadPolicy(startFrom);
    this.warmUpUpdates = startFrom && hasCritic ? WARM_UP_UPDATES : 1;
    this.normalizer = new ObservationNormalizer(this.actor, options, startFrom !== undefined);
    this.advantages = new AdvantageEstimator(this, inheritedCritic, settings.estimator);
  }

  /** Samples the actions of `count` rows from `first` on, each from its own stream. A critic with memory runs too, to keep its state. */
  act(columns: RolloutColumns, first: number, count: number, streams: readonly RandomStream[]): void {
    this.actor.drawNoise(columns, first, count, streams);
    this.forward(columns.hiddenStates ? this.networks : ACTOR, columns, first, count);
  }

  /** Call once a rollout has been collected, in which these episodes ended. */
  observe(rollout: RolloutBuffer, episodes: readonly FinishedEpisode[]): void {
    const { columns, segments } = rollout;
    // A decision that an earlier policy took is treated as this policy's, so that its ratio starts at 1.
    const carried = segments.filter((segment) => segment.carried).map(({ rows }) => rows[0]);
    columns.order.set(carried);
    const logs = this.actor.evaluateActions(columns, columns.order.subarray(0, carried.length));
    for (const [index, row] of carried.entries()) columns.logProbabilities[row] = logs[index];

    rollout.listRows(this.options.memorySteps);
    this.advantages.timeLimit.observe(episodes, rollout);
    this.normalizer.observe(rollout, episodes.length, this.updateNumber);
  }

  /** Writes the critic's value of every row. */
  *predictValues({ columns, size }: RolloutBuffer): Generator<void> {
    const { chunkRows } = this.sharding;
    for (let first = 0; this.critic && first < size; first += chunkRows)
      yield this.forward(CRITIC, columns, first, Math.min(chunkRows, size - first));
  }

  /** Call once the advantages are computed. It converts Adam's averages to their new std, and scales the coefficients. */
  adaptToAdvantageScale(coefficients: Coefficients): Coefficients {
    const { stdGrowth } = this.advantages;
    if (stdGrowth > 1 && this.model.actor.adam) rescaleAdam(this.model.actor.adam, 1 / stdGrowth);
    return this.advantages.scaleCoefficients(coefficients);
  }

  /** Computes the gradient of −loss over a minibatch, and returns the means of its statistics. */
  *computeGradient(
    { columns, first, count }: Minibatch,
    { policyLoss, clipRange, entropyCoefficient, valueCoefficient }: Loss,
    { networks = this.networks, policyDivisor = count } = {},
  ): Generator<void, LossStats> {
    const { model, pool, sharding } = this;
    const shards = sharding.forGradient(count);
    for (let done = 0; done === 0 || done < count; done += sharding.chunkRows) {
      yield pool.run(accumulateGradient, taskCount(model, networks, shards), {
        model,
        networks,
        shards,
        columns,
        first: first + done,
        count: Math.min(sharding.chunkRows, count - done),
        clear: done === 0,
        policyLoss,
        clipRange,
        entropyCoefficient,
        valueCoefficient,
        policyDivisor,
        valueDivisor: count,
      });
    }
    pool.run(reduceGradient, networks.length, { model, networks, shards });
    return this.log.addMinibatch(model, networks, shards, count, policyDivisor);
  }

  /** Clips the latest gradient to `maxGradientNorm`, and takes one step of the optimiser along it. */
  step(
    { learningRate, maxGradientNorm }: Pick<Coefficients, "learningRate" | "maxGradientNorm">,
    networks = this.networks,
  ): void {
    const { model, updateNumber, warmUpUpdates } = this;
    const norm = Math.sqrt(networks.reduce((sum, name) => sum + (model[name]?.squaredNorm[0] ?? 0), 0));
    this.requireFinite("the gradient's norm", norm);
    this.log.addStep(norm);
    const scale = Math.min(1, maxGradientNorm / (norm + 1e-6));
    const actorWarmUp = Math.min(1, (updateNumber * updateNumber) / (warmUpUpdates * warmUpUpdates));
    this.pool.run(applyGradient, networks.length, { model, networks, learningRate, actorWarmUp, scale });
  }

  finishUpdate(): UpdateDiagnostics {
    const { log, workspace } = this;
    for (const { network } of Object.values(workspace.backward)) {
      const { byteOffset, length } = network.weights;
      this.requireFinite("the norm of the weights", workspace.arena.kernels.sumOfSquares(byteOffset, length));
    }
    this.updateNumber++;
    this.log = new UpdateLog();
    return log.diagnostics(this.critic !== undefined);
  }

  /** Makes a user's vector, laid out like θ, the actor's gradient. */
  setGradient(values: ArrayLike<number>): void {
    this.unpackChecked("gradient", values, this.model.actor.gradient);
    this.pool.run(reduceGradient, 1, { model: this.model, networks: ACTOR, shards: 1 });
  }

  /** Sets θ from a user's vector, which an error message calls `name`. */
  setParameters(name: string, values: ArrayLike<number>): void {
    this.unpackChecked(name, values, this.model.actor.weights);
    this.weightsChanged();
  }

  savePolicy(): PolicyData {
    return this.finalPolicy ?? { ...this.actor.save(), critic: this.critic?.save() };
  }

  /** Returns whether the policy came with a critic that fits this learner. */
  loadPolicy(policy: PolicyData): boolean {
    this.actor.load(policy);
    const hasCritic = policy.critic !== undefined && this.critic?.load(policy.critic) === true;
    this.weightsChanged();
    return hasCritic;
  }

  /** The state that a checkpoint needs besides the policy, under the names that it is stored by. */
  get state(): Record<string, Stateful | undefined> {
    const normalizer = this.options.normalizeObservations ? this.normalizer : undefined;
    return { learner: optimizerState(this), estimation: this.advantages, normalizer };
  }

  /** Call before the device is closed. Afterwards only `savePolicy` may be called. */
  keepFinalPolicy(): void {
    this.finalPolicy = this.savePolicy();
  }

  /** Call after writing to a network's weights. */
  weightsChanged(): void {
    for (const network of this.networks) this.workspace.weightsChanged(network);
  }

  requireFinite(quantity: string, value: number, remedy = USUAL_REMEDY): void {
    if (!Number.isFinite(value))
      throw new PolicygradError(`Training stopped in update ${this.updateNumber}: ${quantity} is ${value}. ${remedy}`);
  }

  private forward(networks: readonly NetworkName[], columns: RolloutColumns, first: number, count: number): void {
    const shards = this.sharding.forForward(count);
    this.pool.run(forward, taskCount(this.model, networks, shards), {
      model: this.model,
      networks,
      shards,
      columns,
      first,
      count,
    });
  }

  private initialize(): void {
    const { actor, critic, options } = this;
    const stream = new RandomStream(deriveSeed(options.seed, Purpose.weights));
    for (const layer of [...actor.network.layers, ...(critic?.network.layers ?? [])])
      operationsOf(layer).initialize?.(layer, stream);
    const { logStdOffset, std } = actor.gaussian;
    actor.network.weights.fill(logarithm(options.std ?? 1), logStdOffset, logStdOffset + std.length);
    initializeScales(actor, options.normalizeObservations);
    critic?.setConstant(0);
    if (options.initialParameters) this.setParameters("Option initialParameters", options.initialParameters);
    this.weightsChanged();
  }

  private unpackChecked(name: string, values: ArrayLike<number>, padded: Float32Array): void {
    const { parameters } = this.actor.network;
    const count = parameterCount(parameters);
    if (!isList(values) || values.length !== count || !Float32Array.from(values).every(Number.isFinite)) {
      const layout = parameters.map(({ name, shape }) => `${name} ${shape.join("×")}`).join(", ");
      throw new UsageError(mustBe(name, values, `a flat list of ${count} finite numbers: ${layout}`));
    }
    unpack(parameters, values, padded);
  }
}
