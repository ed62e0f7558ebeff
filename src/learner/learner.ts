import type { Algorithm } from "../algorithms/algorithm.js";
import { algorithms } from "../algorithms/index.js";
import { isList, mustBe, PolicygradError, UsageError } from "../base/errors.js";
import { logarithm } from "../base/logarithm.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import { initialize } from "../network/initialize.js";
import { parameterCount, unpack } from "../network/shape.js";
import type { Coefficients, ResolvedOptions } from "../options/options.js";
import { assembleTeam, type Engine, type Team } from "../parallel/platform.js";
import type { Actor } from "../policy/actor.js";
import type { PolicyData, PolicySpec } from "../policy/spec.js";
import type { RolloutColumns } from "../rollout/rollout-buffer.js";
import type { Critic } from "./critic.js";
import { BLOCK_ROWS, blockRows, Job, MOST_SHARDS, Models, Order, Total } from "./model.js";
import { Workbench } from "./tasks.js";

/** In multiply-adds of a forward pass: the least work that is worth a shard, and the most between two yields. */
const SHARD_WORK = 1e6;
const DECISION_SHARD_WORK = 2e5;
const WAVE_WORK = 3e7;

const USUAL_REMEDY = "Lower learningRate, or turn on normalizeObservations, normalizeRewards and maxGradientNorm.";

/** Which networks a gradient or a step is for. */
type Networks = "actor" | "critic" | "both";

/**
 * The actor, the critic if there is one, and their optimisers. It cuts each job into tasks for a team of threads.
 * The cuts depend only on sizes, never on the team, so any number of threads gives the same bits.
 */
export class Learner {
  readonly algorithm: Algorithm;
  readonly models: Models;
  readonly actor: Actor;
  readonly critic: Critic | undefined;
  readonly team: Team;
  /** The sums of `Total` for the latest gradient. */
  readonly totals = new Float64Array(Object.keys(Total).length);
  /** The number of the update under way, from 1. */
  update = 1;
  /** Over this many updates the actor's rate rises to its full size. */
  warmUp = 1;
  private readonly bench: Workbench;
  private readonly orders: Float64Array;
  private readonly workPerRow: number;
  private readonly waveRows: number;
  private finalPolicy: PolicyData | undefined;

  constructor(
    { arena, threads }: Engine,
    spec: PolicySpec,
    readonly options: ResolvedOptions,
  ) {
    this.algorithm = algorithms[options.algorithm];
    const modelsAddress = arena.used;
    this.models = new Models(arena, spec, options);
    const benchAddress = arena.used;
    this.bench = new Workbench(arena, this.models, spec, options);
    const benchBytes = arena.used - benchAddress;
    const benchAddresses = Array.from({ length: threads - 1 }, () => arena.allocate(Uint8Array, benchBytes).byteOffset);
    ({ actor: this.actor, critic: this.critic } = this.bench);
    this.orders = this.models.orders;
    const { shape, layers } = this.actor.network;
    const rowWork = layers.reduce(
      (sum, { numbers, stride }) => sum + numbers * stride,
      shape.choices * layers[0].stride,
    );
    this.workPerRow = rowWork * this.actor.rowsPerSlot;
    this.waveRows =
      MOST_SHARDS * BLOCK_ROWS * Math.ceil(WAVE_WORK / (MOST_SHARDS * BLOCK_ROWS * (this.workPerRow + 1000)));
    this.initialize();
    const urgent = options.threads !== "auto" || this.workPerRow > 1000;
    this.team = assembleTeam(this.bench, { arena, spec, options, modelsAddress, benchAddresses, urgent });
  }

  /** Samples the actions of `count` rows from `first` on, each from its own stream. A critic with memory watches too. */
  act(columns: RolloutColumns, first: number, count: number, streams: readonly RandomStream[]): void {
    this.actor.drawNoise(columns, first, count, streams);
    const shards = this.shardsFor(count, DECISION_SHARD_WORK, 2 * MOST_SHARDS);
    const networks = this.choose(columns.hiddenStates ? "both" : "actor");
    if (networks * shards === 1) this.actor.sampleActions(columns, first, count, 1);
    else this.run(Job.forward, columns, first, count, shards, networks * shards);
  }

  /** Writes the critic's value of the first `count` rows to the table. It yields now and then, as `gradient` does. */
  *predict(columns: RolloutColumns, count: number): Generator<void> {
    for (let first = 0; this.critic && first < count; first += this.waveRows) {
      const rows = Math.min(this.waveRows, count - first);
      const shards = this.shardsFor(rows, DECISION_SHARD_WORK, 2 * MOST_SHARDS);
      yield this.run(Job.forward, columns, first, rows, shards, this.choose("critic") * shards);
    }
  }

  /**
   * Takes the gradient of the objective over `count` rows of the table's order, from `first` on. The policy's sum is
   * divided by `divisor`. It yields now and then, so that its caller can keep the event loop alive.
   */
  *gradient(
    columns: RolloutColumns,
    first: number,
    count: number,
    divisor: number,
    coefficients: Coefficients,
    which: Networks = "both",
  ): Generator<void> {
    const { orders, totals, waveRows } = this;
    // With few sequences side by side, each step's product is too thin to be fast.
    const most = columns.hiddenStates ? Math.min(MOST_SHARDS, count / blockRows(this.options)) : MOST_SHARDS;
    const shards = this.shardsFor(count, SHARD_WORK, most);
    const networks = this.choose(which);
    orders[Order.policyShare] = 1 / divisor;
    orders[Order.valueShare] = coefficients.valueCoefficient / count;
    orders[Order.clipRange] = coefficients.clipRange;
    orders[Order.entropyCoefficient] = coefficients.entropyCoefficient;
    for (let done = 0; done === 0 || done < count; done += waveRows) {
      orders[Order.fresh] = Number(done === 0);
      yield this.run(Job.gradient, columns, first + done, Math.min(waveRows, count - done), shards, networks * shards);
    }
    this.gather(networks, shards);
    for (let network = 0; network < networks; network++) {
      for (let shard = 0; shard < shards; shard++) {
        const own = this.models.networks[orders[Order.network] + network].totals[shard];
        for (let field = 0; field < Total.norm; field++) totals[field] += own[field];
      }
    }
  }

  /** Ends the threads. After that only `savePolicy` may be called, since the memory may go to another run. */
  close(): Promise<void> {
    this.finalPolicy = this.savePolicy();
    return this.team.close();
  }

  savePolicy(): PolicyData {
    return this.finalPolicy ?? { ...this.actor.save(), critic: this.critic?.save() };
  }

  /** Returns whether it came with a critic that this learner could take. */
  loadPolicy(policy: PolicyData): boolean {
    this.actor.load(policy);
    const hasCritic = policy.critic !== undefined && this.critic?.load(policy.critic) === true;
    this.refresh();
    return hasCritic;
  }

  /** Makes a user's vector the actor's gradient. */
  setGradient(values: ArrayLike<number>): void {
    this.setPolicyVector("gradient", values, this.models.networks[0].optimizer.gradient);
    this.gather(this.choose("actor"), 1);
  }

  setParameters(name: string, values: ArrayLike<number>): void {
    this.setPolicyVector(name, values, this.actor.parameters);
    this.refresh();
  }

  /** Steps along the latest gradient, shortened to `maxGradientNorm`, and returns the norm that it had. */
  step({ learningRate, maxGradientNorm }: Coefficients, which: Networks = "both"): number {
    const norm = Math.sqrt(this.totals[Total.norm]);
    this.requireFinite("the gradient's norm", norm);
    this.orders[Order.learningRate] = learningRate;
    this.orders[Order.actorPace] = Math.min(1, (this.update * this.update) / (this.warmUp * this.warmUp));
    this.orders[Order.gradientScale] = Math.min(1, maxGradientNorm / (norm + 1e-6));
    this.team.run(Job.step, this.choose(which));
    return norm;
  }

  /** Call after the parameters have been written to. */
  refresh(): void {
    for (const network of this.models.networks.keys()) this.bench.refresh(network);
  }

  requireFiniteWeights(): void {
    for (const { optimizer } of this.models.networks)
      this.requireFinite("the norm of the weights", optimizer.sumOfSquares(optimizer.parameters));
  }

  requireFinite(quantity: string, value: number, remedy = USUAL_REMEDY): void {
    if (!Number.isFinite(value))
      throw new PolicygradError(`Training stopped in update ${this.update}: ${quantity} is ${value}. ${remedy}`);
  }

  private initialize(): void {
    const { actor, critic, options } = this;
    const stream = new RandomStream(deriveSeed(options.seed, Purpose.weights));
    initialize(actor.network, stream);
    if (critic) initialize(critic.network, stream);
    actor.gaussian.logStd.fill(logarithm(options.std ?? 1));
    // Until a normalised number has been seen to vary, its scale is 0 and the network does not see it.
    actor.encoder.scale.fill(options.normalizeObservations ? 0 : 1);
    this.models.valueUnits[1] = 1;
    if (options.initialParameters)
      this.setPolicyVector("Option initialParameters", options.initialParameters, actor.parameters);
    this.refresh();
  }

  /** A power of two, which the usual numbers of cores share evenly. */
  private shardsFor(rows: number, leastWork: number, most: number): number {
    let shards = 1;
    while (2 * shards <= Math.min(most, rows / 32, (rows * this.workPerRow) / leastWork)) shards *= 2;
    return shards;
  }

  /** Returns how many networks that is. */
  private choose(which: Networks): number {
    this.orders[Order.network] = Number(which === "critic");
    return which === "both" ? this.models.networks.length : 1;
  }

  private run(job: number, columns: RolloutColumns, first: number, count: number, shards: number, tasks: number): void {
    const { orders } = this;
    orders[Order.tableAddress] = columns.observations.byteOffset;
    orders[Order.tableCapacity] = columns.order.length;
    orders[Order.first] = first;
    orders[Order.count] = count;
    orders[Order.shards] = shards;
    this.team.run(job, tasks);
  }

  /** Starts the totals afresh, with the gradient's squared norm. */
  private gather(networks: number, shards: number): void {
    this.orders[Order.shards] = shards;
    this.team.run(Job.gather, networks);
    this.totals.fill(0);
    for (let network = 0; network < networks; network++) {
      this.totals[Total.norm] += this.models.networks[this.orders[Order.network] + network].totals[0][Total.norm];
    }
  }

  /** Checks a user's vector in the public layout of θ, and copies it to one that is laid out like the actor's. */
  private setPolicyVector(name: string, values: ArrayLike<number>, padded: Float32Array): void {
    const { tensors } = this.actor;
    const count = parameterCount(tensors);
    if (!isList(values) || values.length !== count || !Float32Array.from(values).every(Number.isFinite)) {
      const layout = tensors.map(({ name, shape }) => `${name} ${shape.join("×")}`).join(", ");
      throw new UsageError(mustBe(name, values, `a flat list of ${count} finite numbers: ${layout}`));
    }
    unpack(tensors, values, padded);
  }
}
