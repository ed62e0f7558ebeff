import { isList, mustBe, PolicygradError, UsageError } from "../base/errors.js";
import { logarithm } from "../base/logarithm.js";
import type { Coefficients, ResolvedOptions } from "../base/options.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import type { LearningArena } from "../kernels/backends.js";
import { initialize } from "../network/initialize.js";
import { Network } from "../network/network.js";
import { Optimizer } from "../network/optimizer.js";
import { type NetworkShape, paddedSize, parameterCount, unpack } from "../network/shape.js";
import { Actor } from "../policy/actor.js";
import { actorSize, networkShape, type PolicySpec } from "../policy/spec.js";
import type { Table } from "../rollout/rollout.js";
import { layOut } from "../spaces/layout.js";
import type { Algorithm } from "./algorithm.js";
import { Critic } from "./critic.js";
import { algorithms } from "./index.js";
import { PolicyGradient, type Totals } from "./policy-gradient.js";

/** The rows that pass through a network at once: few enough to stay in the cache. Gradients are summed in this order. */
export const BLOCK_ROWS = 64;

/** The actor, the critic if there is one, and an optimiser for each. */
export class Learner {
  readonly algorithm: Algorithm;
  readonly actor: Actor;
  readonly critic: Critic | undefined;
  /** The actor's, then the critic's. */
  readonly optimizers: Optimizer[];
  /** The number of the update under way, from 1. */
  update = 1;
  private readonly policyGradient: PolicyGradient;
  private readonly block: Int32Array;

  constructor(
    arena: LearningArena,
    spec: PolicySpec,
    readonly options: ResolvedOptions,
  ) {
    const criticShape = Learner.criticShape(spec, options);
    const stream = new RandomStream(deriveSeed(options.seed, Purpose.weights));
    this.algorithm = algorithms[options.algorithm];
    this.block = arena.allocate(Int32Array, BLOCK_ROWS);

    this.actor = new Actor(arena, spec, BLOCK_ROWS);
    this.optimizers = [new Optimizer(arena, this.actor.parameters, options.optimizer)];
    this.policyGradient = new PolicyGradient(arena, this.actor, this.algorithm.surrogate, options.learnStd === true);
    initialize(this.actor.network, stream);
    this.actor.gaussian.logStd.fill(logarithm(options.std ?? 1));
    if (options.initialParameters)
      this.setPolicyVector("Option initialParameters", options.initialParameters, this.actor.parameters);
    if (criticShape) {
      const network = new Network(
        arena,
        criticShape,
        arena.allocate(Float32Array, paddedSize(criticShape)),
        BLOCK_ROWS,
      );
      this.critic = new Critic(arena, network, this.actor.encoder);
      this.optimizers.push(new Optimizer(arena, network.parameters, options.optimizer));
      initialize(network, stream);
    }
    this.refresh();
  }

  /** The length of the parameter vector. */
  static size(spec: PolicySpec, options: ResolvedOptions): number {
    const criticShape = Learner.criticShape(spec, options);
    return actorSize(spec, layOut(spec)) + (criticShape ? paddedSize(criticShape) : 0);
  }

  private static criticShape(spec: PolicySpec, options: ResolvedOptions): NetworkShape | undefined {
    if (!algorithms[options.algorithm].usesCritic(options)) return undefined;
    // Centring the values takes a bias.
    return { ...networkShape(spec, layOut(spec), 1), bias: spec.bias || options.normalizeRewards };
  }

  /** Writes the critic's value of up to a block of rows to `values`. */
  predict(table: Table, rows: Int32Array, values: Float64Array): void {
    this.critic?.predict(table, this.stage(rows), values);
  }

  /** Writes log π of the samples in up to a block of rows to the table. */
  measure(table: Table, rows: Int32Array): void {
    const { actor } = this;
    for (let first = 0; first < rows.length; first += actor.slots) {
      const block = this.stage(rows.subarray(first, first + actor.slots));
      actor.evaluate(table, block, block.length);
      for (const [slot, row] of block.entries()) table.logProbabilities[row] = actor.logProbability(slot, table, row);
    }
  }

  /** Adds `share` times the gradient of the policy's objective, for up to a block of rows. */
  accumulatePolicy(table: Table, rows: Int32Array, share: number, coefficients: Coefficients, totals: Totals): void {
    const { slots } = this.actor;
    for (let first = 0; first < rows.length; first += slots) {
      const block = this.stage(rows.subarray(first, first + slots));
      this.policyGradient.accumulate(table, block, share, coefficients, this.optimizers[0].gradient, totals);
    }
  }

  /** The same for the critic, whose objective is minus its squared error. */
  accumulateValue(table: Table, rows: Int32Array, share: number, coefficients: Coefficients, totals: Totals): void {
    if (!this.critic) return;
    const gradient = this.optimizers[1].gradient.byteOffset;
    totals.valueSquares += this.critic.accumulate(
      table,
      this.stage(rows),
      share * coefficients.valueCoefficient,
      gradient,
    );
  }

  /** Steps along the gradients, shortened together to `maxGradientNorm`, and returns the norm that they had. */
  step({ learningRate, maxGradientNorm }: Coefficients, optimizers = this.optimizers): number {
    const norm = this.norm("gradient", optimizers);
    this.requireFinite("the gradient's norm", norm);
    for (const optimizer of optimizers) optimizer.step(learningRate, Math.min(1, maxGradientNorm / (norm + 1e-6)));
    this.refresh();
    return norm;
  }

  norm(vector: "gradient" | "parameters", optimizers = this.optimizers): number {
    return Math.sqrt(optimizers.reduce((sum, optimizer) => sum + optimizer.sumOfSquares(optimizer[vector]), 0));
  }

  /** Checks a user's vector in the public layout of θ, and copies it to one that is laid out like the actor's. */
  setPolicyVector(name: string, values: ArrayLike<number>, padded: Float32Array): void {
    const { tensors } = this.actor;
    const count = parameterCount(tensors);
    if (!isList(values) || values.length !== count || !Float32Array.from(values).every(Number.isFinite)) {
      const layout = tensors.map(({ name, shape }) => `${name} ${shape.join("×")}`).join(", ");
      throw new UsageError(mustBe(name, values, `a flat list of ${count} finite numbers: ${layout}`));
    }
    unpack(tensors, values, padded);
  }

  /** Call after the parameters have changed. */
  refresh(): void {
    this.actor.gaussian.refresh();
    this.policyGradient.backward.refresh();
    this.critic?.backward.refresh();
  }

  requireFinite(quantity: string, value: number): void {
    if (Number.isFinite(value)) return;
    throw new PolicygradError(
      `Training stopped in update ${this.update}: ${quantity} is ${value}. ` +
        "Lower learningRate, or turn on normalizeObservations, normalizeRewards and maxGradientNorm.",
    );
  }

  /** Puts rows where the kernels can read them. */
  private stage(rows: Int32Array): Int32Array {
    this.block.set(rows);
    return rows.length === BLOCK_ROWS ? this.block : this.block.subarray(0, rows.length);
  }
}
