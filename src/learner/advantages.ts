import { type Estimate, weightDiscount } from "../algorithms/algorithm.js";
import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import {
  type Moments,
  mean,
  mergeMoments,
  momentsOf,
  NO_MOMENTS,
  packMoments,
  rmsAbout,
  stdOf,
  unlessRounding,
  unpackMoments,
  variance,
} from "../base/statistics.js";
import type { Yielder } from "../base/yielder.js";
import { bestConstantValue, startingValue, subtract } from "../estimators/baselines.js";
import { discountWeights, rewardToGo } from "../estimators/returns.js";
import { type Estimator, requireWeights, type Trajectory } from "../estimators/trajectory.js";
import type { Coefficients } from "../options/options.js";
import { pick, type RolloutBuffer } from "../rollout/rollout-buffer.js";
import type { Critic } from "./critic.js";
import type { Learner } from "./learner.js";
import { RewardLimiter } from "./reward-limiter.js";
import { PooledSpread } from "./running-std.js";
import { TimeLimitFloor } from "./time-limit.js";

/** Advantages of up to this many spreads are ordinary: about the largest in a batch of normal ones. */
const ORDINARY_ADVANTAGE = 4;
/** The units of an inherited critic count as much as this many batches of returns. */
const INHERITED_BATCHES = 20;

/** Gives each step of a rollout its advantage and its value target, in units that do not depend on the reward's. */
export class Estimation implements Stateful {
  readonly timeLimit = new TimeLimitFloor();
  /** Of every value target so far. */
  private returns: Moments = NO_MOMENTS;
  private readonly pooled = new PooledSpread();
  /** Of the latest batch: by what factor its advantages' unit grew, and the largest of them in that unit. */
  private unitGrowth = 1;
  private largestAdvantage = 0;
  private readonly limiter = new RewardLimiter();

  /** A user's `estimator` replaces the algorithm's advantages. The critic's targets stay the algorithm's. */
  constructor(
    private readonly learner: Learner,
    private readonly estimator: Estimator | undefined,
    /** Whether the critic came with the policy that the run started from. */
    private readonly inherited: boolean,
  ) {}

  /** Fills in the table, and returns the share of the targets' variance that the critic explained. */
  async estimate(
    rollout: RolloutBuffer,
    rows: Int32Array,
    coefficients: Coefficients,
    yielder: Yielder,
  ): Promise<number | null> {
    const { algorithm, critic, options } = this.learner;
    const { columns, segments } = rollout;
    if (options.normalizeRewards) this.limiter.limit(columns.rewards, rows);
    if (critic && options.normalizeRewards && this.returns.count === 0)
      await this.startCritic(critic, rollout, coefficients.gamma, yielder);

    const trajectories = await this.valueTrajectories(rollout, yielder);
    const estimates = algorithm.estimate(trajectories, coefficients, options);
    if (this.estimator) {
      const weights = this.estimator(trajectories, coefficients);
      requireWeights(
        weights,
        segments.map((segment) => segment.rows.length),
      );
      for (const [index, { advantages }] of estimates.entries()) advantages.set(weights[index]);
    }
    const gamma = weightDiscount(options, coefficients.gamma);
    const { weights, targets, errors } = joinEstimates(estimates, trajectories, rows.length, gamma);
    this.normalize(weights, targets, columns.advantages, rows);
    for (let index = 0; index < rows.length; index++) columns.valueTargets[rows[index]] = targets[index];

    const spread = variance(targets);
    this.learner.requireFinite("the variance of the returns", spread, "Keep rewards below 1e100 in size.");
    return critic && spread > 0 ? 1 - variance(errors) / spread : null;
  }

  /**
   * Call before the update that follows `estimate`, and use the coefficients that it returns. They let a rare, huge
   * reward count in proportion to its size:
   *
   * - It widens the unit of the advantages, so the gradients that Adam remembers are converted to the new unit.
   * - It makes a long gradient, so the limit on the norm rises with it.
   * - It makes all other advantages small, so the entropy bonus shrinks with them.
   */
  prepareUpdate(coefficients: Coefficients): Coefficients {
    if (this.unitGrowth > 1) this.learner.models.networks[0].optimizer.rescale(1 / this.unitGrowth);
    return {
      ...coefficients,
      maxGradientNorm: coefficients.maxGradientNorm * Math.max(1, this.largestAdvantage / ORDINARY_ADVANTAGE),
      entropyCoefficient: coefficients.entropyCoefficient * this.pooled.usualShare,
    };
  }

  save(): StateDict {
    return {
      returns: packMoments([this.returns]),
      ...this.timeLimit.save(),
      ...this.pooled.save(),
      ...this.limiter.save(),
    };
  }

  load(read: StateReader): void {
    [this.returns] = unpackMoments(read("returns"));
    this.timeLimit.load(read);
    this.pooled.load(read);
    this.limiter.load(read);
  }

  /** The segments, with the critic's values. */
  private async valueTrajectories(rollout: RolloutBuffer, yielder: Yielder): Promise<Trajectory[]> {
    for (const _ of this.learner.predict(rollout.columns, rollout.size)) if (yielder.due) await yielder.yield();
    this.timeLimit.apply(rollout);
    return trajectoriesOf(rollout);
  }

  /**
   * A critic that starts far from the returns needs many batches to bootstrap its way there, so a new one starts at a
   * constant near them. An inherited one is kept, unless the rewards have changed so much that a constant does far better.
   */
  private async startCritic(critic: Critic, rollout: RolloutBuffer, gamma: number, yielder: Yielder): Promise<void> {
    if (this.inherited) {
      const [offset, scale] = critic.units;
      const trajectories = await this.valueTrajectories(rollout, yielder);
      const constant = bestConstantValue(trajectories, gamma);
      const error = valueError(trajectories, gamma);
      const constantError = valueError(
        trajectories.map((one) => ({
          ...one,
          values: one.values.map(() => constant),
          finalValue: one.terminated ? 0 : constant,
        })),
        gamma,
      );
      if (error <= Math.max(2 * constantError, Math.abs(constant) / 4)) {
        this.returns = { count: INHERITED_BATCHES * rollout.size, mean: offset, variance: scale * scale };
        return;
      }
    }
    critic.setConstant(startingValue(trajectoriesOf(rollout), gamma));
  }

  /** Moves the critic to the mean and spread of the returns so far, and returns that spread. */
  private followUnits(targets: Float64Array): number {
    this.returns = mergeMoments(this.returns, momentsOf(targets));
    // Until the returns vary, their size is the only unit. While that is 0 too, so is all that is divided by it.
    const scale = stdOf(this.returns) || Math.abs(this.returns.mean) || 1;
    this.learner.critic?.rescale(this.returns.mean, scale);
    return scale;
  }

  /** Writes the advantages in the unit that the options ask for. It updates that unit, and the critic's. */
  private normalize(weights: Float64Array, targets: Float64Array, column: Float64Array, rows: Int32Array): void {
    const { normalizeAdvantages, normalizeRewards } = this.learner.options;
    const standardized = normalizeAdvantages && rows.length > 1;
    const spread = (): number => (standardized ? this.pooled.spread : stdOf(this.returns));
    const before = spread();
    const scale = normalizeRewards ? this.followUnits(targets) : 1;
    if (standardized) this.pooled.add(weights);
    const [centre, unit] = standardized ? [mean(weights), spread() || Infinity] : [0, scale];
    let largest = 0;
    for (let index = 0; index < rows.length; index++) {
      column[rows[index]] = (weights[index] - centre) / unit;
      largest = Math.max(largest, Math.abs(column[rows[index]]));
    }
    this.unitGrowth = before > 0 ? spread() / before : 1;
    this.largestAdvantage = standardized || normalizeRewards ? largest : 0;
  }
}

/** The root mean square of the differences between the values and the rewards-to-go. */
function valueError(trajectories: readonly Trajectory[], gamma: number): number {
  const errors = trajectories.map(({ rewards, values, finalValue }) =>
    momentsOf(subtract(rewardToGo(rewards, { gamma, finalValue }), values)),
  );
  return rmsAbout(errors.reduce(mergeMoments), 0);
}

/** Lays the segments' estimates end to end, with gammaᵗ on each weight. `errors` are the critic's. */
function joinEstimates(
  estimates: readonly Estimate[],
  trajectories: readonly Trajectory[],
  steps: number,
  gamma: number,
): Record<"weights" | "targets" | "errors", Float64Array> {
  const [weights, targets, errors] = [new Float64Array(steps), new Float64Array(steps), new Float64Array(steps)];
  for (let segment = 0, at = 0; segment < estimates.length; segment++) {
    const { advantages, valueTargets } = estimates[segment];
    const { values, firstStep } = trajectories[segment];
    const discounted = gamma < 1 ? discountWeights(advantages, { gamma, firstStep }) : advantages;
    for (let step = 0; step < advantages.length; step++, at++) {
      // While every reward is the same, advantages are rounding error, which normalising would blow up.
      weights[at] = unlessRounding(Math.abs(advantages[step]), valueTargets[step]) === 0 ? 0 : discounted[step];
      targets[at] = valueTargets[step];
      errors[at] = valueTargets[step] - values[step];
    }
  }
  return { weights, targets, errors };
}

export function trajectoriesOf({ columns, segments }: RolloutBuffer): Trajectory[] {
  const { values } = columns;
  return segments.map(({ rows, finalRow, episode, firstStep }) => ({
    rewards: pick(columns.rewards, rows),
    values: pick(values, rows),
    finalValue: finalRow === undefined ? 0 : values[finalRow],
    terminated: finalRow === undefined,
    episode,
    firstStep,
  }));
}
