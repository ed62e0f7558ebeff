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
import { bestConstantValue, startingValue, subtract } from "../estimators/baselines.js";
import { discountWeights, rewardToGo } from "../estimators/returns.js";
import { type Estimator, requireWeights, type Trajectory } from "../estimators/trajectory.js";
import type { Coefficients, Options, ResolvedOptions } from "../options/options.js";
import { pick, type RolloutBuffer } from "../rollout/rollout-buffer.js";
import type { Critic } from "./critic.js";
import { applyKlPenalty, type KlPenalty } from "./kl-penalty.js";
import { RewardLimiter } from "./reward-limiter.js";
import { RunningStd } from "./running-std.js";
import { TimeLimitFloor } from "./time-limit.js";

/** A normalised advantage of up to this size is ordinary: about the largest in a batch of normally distributed ones. */
const ORDINARY_ADVANTAGE = 4;
/** The mean and std of an inherited critic count as much as this many batches of returns. */
const INHERITED_BATCHES = 20;

/** For each step of a trajectory: how good its action was, and what the critic should have predicted for its state. */
export interface Estimate {
  readonly advantages: Float64Array;
  readonly valueTargets: Float64Array;
}

/** An algorithm's advantages and value targets for the trajectories of a rollout, before they are normalised. */
export type EstimateFunction = (
  trajectories: readonly Trajectory[],
  coefficients: Coefficients,
  options: ResolvedOptions,
) => Estimate[];

/** The parts of a learner that are used here. */
interface LearnerParts {
  readonly options: ResolvedOptions;
  readonly critic: Critic | undefined;
  predictValues(rollout: RolloutBuffer): Generator<void>;
  weightsChanged(): void;
  requireFinite(quantity: string, value: number, remedy: string): void;
}

/** Gives each decision of a rollout its advantage and its value target, normalised so that the rewards' units do not matter. */
export class AdvantageEstimator implements Stateful {
  readonly timeLimit = new TimeLimitFloor();
  /** By what factor the latest batch changed the std that advantages are divided by. */
  stdGrowth = 1;
  /** The size of the latest batch's largest normalised advantage. */
  private largestAdvantage = 0;
  /** Of every value target so far. */
  private returns: Moments = NO_MOMENTS;
  private readonly advantageStd = new RunningStd();
  private readonly rewardLimiter = new RewardLimiter();

  constructor(
    private readonly learner: LearnerParts,
    /** Whether the critic came with the policy that the run started from. */
    private readonly inheritedCritic: boolean,
    /** It replaces the algorithm's advantages. The critic's targets stay the algorithm's. */
    private readonly userEstimator: Estimator | undefined,
  ) {}

  /** Fills in the rollout's columns, and returns the share of the targets' variance that the critic explained. */
  *compute(
    rollout: RolloutBuffer,
    estimate: EstimateFunction,
    coefficients: Coefficients,
    klPenalty?: KlPenalty,
  ): Generator<void, number | null> {
    const { critic, options } = this.learner;
    const { columns, rows, segments } = rollout;
    const { gamma } = coefficients;
    if (options.normalizeRewards) this.rewardLimiter.limit(columns.rewards, rows);
    if (critic && options.normalizeRewards && this.returns.count === 0) yield* this.startCritic(critic, rollout, gamma);

    const trajectories = yield* this.trajectoriesWithValues(rollout);
    const estimates = estimate(trajectories, coefficients, options);
    if (this.userEstimator) {
      const own = this.userEstimator(trajectories, coefficients);
      requireWeights(
        own,
        segments.map(({ rows }) => rows.length),
      );
      for (const [index, { advantages }] of estimates.entries()) advantages.set(own[index]);
    }
    const discount = advantageDiscount(options, gamma);
    const { advantages, targets, errors } = concatenate(estimates, trajectories, rows.length, discount);
    this.normalize(advantages, targets, rollout);
    for (let index = 0; index < rows.length; index++) columns.valueTargets[rows[index]] = targets[index];

    const targetVariance = variance(targets);
    this.learner.requireFinite("the variance of the returns", targetVariance, "Keep rewards below 1e100 in size.");
    if (klPenalty) yield* applyKlPenalty(rollout, klPenalty);
    return critic && targetVariance > 0 ? 1 - variance(errors) / targetVariance : null;
  }

  /**
   * Lets a rare, huge reward count in proportion to its size. It raises the gradient's norm, so the limit on the norm rises
   * with it. It makes all other normalised advantages small, so the entropy bonus shrinks with them.
   */
  scaleCoefficients(coefficients: Coefficients): Coefficients {
    return {
      ...coefficients,
      maxGradientNorm: coefficients.maxGradientNorm * Math.max(1, this.largestAdvantage / ORDINARY_ADVANTAGE),
      entropyCoefficient: coefficients.entropyCoefficient * this.advantageStd.typicalToStdRatio,
    };
  }

  save(): StateDict {
    const { returns, timeLimit, advantageStd, rewardLimiter } = this;
    return { returns: packMoments([returns]), ...timeLimit.save(), ...advantageStd.save(), ...rewardLimiter.save() };
  }

  load(read: StateReader): void {
    [this.returns] = unpackMoments(read("returns"));
    for (const part of [this.timeLimit, this.advantageStd, this.rewardLimiter]) part.load(read);
  }

  private *trajectoriesWithValues(rollout: RolloutBuffer): Generator<void, Trajectory[]> {
    yield* this.learner.predictValues(rollout);
    this.timeLimit.apply(rollout);
    return trajectoriesOf(rollout);
  }

  /**
   * A critic that starts far from the returns needs many batches to bootstrap its way there, so a new one starts at a
   * constant near them. An inherited one is kept, unless the rewards have changed so much that a constant does far better.
   */
  private *startCritic(critic: Critic, rollout: RolloutBuffer, gamma: number): Generator<void> {
    if (this.inheritedCritic) {
      const trajectories = yield* this.trajectoriesWithValues(rollout);
      const constant = bestConstantValue(trajectories, gamma);
      const withConstant = trajectories.map((one) => ({
        ...one,
        values: one.values.map(() => constant),
        finalValue: one.terminated ? 0 : constant,
      }));
      if (valueError(trajectories, gamma) <= Math.max(2 * valueError(withConstant, gamma), Math.abs(constant) / 4)) {
        const [mean, std] = critic.popArt;
        this.returns = { count: INHERITED_BATCHES * rollout.size, mean, variance: std * std };
        return;
      }
    }
    critic.setConstant(startingValue(trajectoriesOf(rollout), gamma));
  }

  /** Adds the targets to the statistics of the returns, rescales the critic to those, and returns their std. */
  private updatePopArt(targets: Float64Array): number {
    this.returns = mergeMoments(this.returns, momentsOf(targets));
    // Until the returns vary, |mean| replaces the std. If that is 0 too, so is everything that is divided by it.
    const std = stdOf(this.returns) || Math.abs(this.returns.mean) || 1;
    this.learner.critic?.rescale(this.returns.mean, std);
    this.learner.weightsChanged();
    return std;
  }

  /** Writes the advantages, standardised by their own recent std or divided by that of the returns, as the options say. */
  private normalize(advantages: Float64Array, targets: Float64Array, { columns, rows }: RolloutBuffer): void {
    const { normalizeAdvantages, normalizeRewards } = this.learner.options;
    const standardized = normalizeAdvantages && rows.length > 1;
    const std = (): number => (standardized ? this.advantageStd.std : stdOf(this.returns));
    const oldStd = std();
    const returnStd = normalizeRewards ? this.updatePopArt(targets) : 1;
    if (standardized) this.advantageStd.add(advantages);
    const [centre, divisor] = standardized ? [mean(advantages), std() || Infinity] : [0, returnStd];
    let largest = 0;
    for (let index = 0; index < rows.length; index++) {
      const advantage = (advantages[index] - centre) / divisor;
      columns.advantages[rows[index]] = advantage;
      largest = Math.max(largest, Math.abs(advantage));
    }
    this.stdGrowth = oldStd > 0 ? std() / oldStd : 1;
    this.largestAdvantage = standardized || normalizeRewards ? largest : 0;
  }
}

/** Step t's advantage is multiplied by this to the power t. A whole return is already discounted to step 0. */
export function advantageDiscount({ discountGradient, returns }: Options, gamma: number): number {
  return discountGradient && returns !== "total" ? gamma : 1;
}

/** The root mean square of the differences between the values and the rewards-to-go. */
function valueError(trajectories: readonly Trajectory[], gamma: number): number {
  const errors = trajectories.map(({ rewards, values, finalValue }) =>
    momentsOf(subtract(rewardToGo(rewards, { gamma, finalValue }), values)),
  );
  return rmsAbout(errors.reduce(mergeMoments), 0);
}

/** Joins the trajectories' estimates end to end, and multiplies each advantage by gammaᵗ. `errors` are targets minus values. */
function concatenate(
  estimates: readonly Estimate[],
  trajectories: readonly Trajectory[],
  steps: number,
  gamma: number,
): Record<"advantages" | "targets" | "errors", Float64Array> {
  const [joined, targets, errors] = [new Float64Array(steps), new Float64Array(steps), new Float64Array(steps)];
  for (let segment = 0, at = 0; segment < estimates.length; segment++) {
    const { advantages, valueTargets } = estimates[segment];
    const { values, firstStep } = trajectories[segment];
    const discounted = gamma < 1 ? discountWeights(advantages, { gamma, firstStep }) : advantages;
    for (let step = 0; step < advantages.length; step++, at++) {
      // While every reward is the same, advantages are rounding error, which normalising would blow up.
      joined[at] = unlessRounding(Math.abs(advantages[step]), valueTargets[step]) === 0 ? 0 : discounted[step];
      targets[at] = valueTargets[step];
      errors[at] = valueTargets[step] - values[step];
    }
  }
  return { advantages: joined, targets, errors };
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
