import { PolicygradError } from "../base/errors.js";
import { logarithm } from "../base/logarithm.js";
import type { Coefficients, ResolvedOptions } from "../base/options.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import type { LearningArena } from "../kernels/backends.js";
import { initialize } from "../network/initialize.js";
import { Network } from "../network/network.js";
import { Optimizer } from "../network/optimizer.js";
import { type NetworkShape, paddedSize } from "../network/shape.js";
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

/** The actor, the critic if there is one, and the optimiser that moves them, over one vector of parameters. */
export class Learner {
  readonly algorithm: Algorithm;
  readonly actor: Actor;
  readonly critic: Critic | undefined;
  readonly optimizer: Optimizer;
  readonly parameters: Float32Array;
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
    const split = actorSize(spec, layOut(spec));
    const stream = new RandomStream(deriveSeed(options.seed, Purpose.weights));
    this.algorithm = algorithms[options.algorithm];
    this.parameters = arena.allocate(Float32Array, Learner.size(spec, options));
    this.optimizer = new Optimizer(arena, this.parameters, options.optimizer);
    this.block = arena.allocate(Int32Array, BLOCK_ROWS);

    this.actor = new Actor(arena, spec, BLOCK_ROWS, this.parameters.subarray(0, split));
    this.policyGradient = new PolicyGradient(arena, this.actor, this.algorithm.surrogate, options.learnStd === true);
    initialize(this.actor.network, stream);
    this.actor.gaussian.logStd.fill(logarithm(options.std ?? 1));
    if (criticShape) {
      const network = new Network(arena, criticShape, this.parameters.subarray(split), BLOCK_ROWS);
      this.critic = new Critic(arena, network, this.actor.encoder);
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

  /** Adds to the gradient of the objective, for up to a block of rows. The shares are what the sums are multiplied by. */
  accumulate(
    table: Table,
    rows: Int32Array,
    shares: { policy: number; value: number },
    coefficients: Coefficients,
    totals: Totals,
  ): void {
    const { actor, critic } = this;
    const { gradient } = this.optimizer;
    for (let first = 0; first < rows.length; first += actor.slots) {
      const block = this.stage(rows.subarray(first, first + actor.slots));
      this.policyGradient.accumulate(table, block, shares.policy, coefficients, gradient, totals);
    }
    if (!critic) return;
    const share = shares.value * coefficients.valueCoefficient;
    totals.valueSquares += critic.accumulate(
      table,
      this.stage(rows),
      share,
      gradient.byteOffset + actor.parameters.byteLength,
    );
  }

  /** Steps along the gradient, shortened to `maxGradientNorm`, and returns the norm that it had. */
  step({ learningRate, maxGradientNorm }: Pick<Coefficients, "learningRate" | "maxGradientNorm">): number {
    const norm = this.optimizer.norm(this.optimizer.gradient);
    this.requireFinite("the gradient's norm", norm);
    this.optimizer.step(learningRate, Math.min(1, maxGradientNorm / (norm + 1e-6)));
    this.refresh();
    return norm;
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
