import type { Coefficients } from "../base/options.js";
import type { Pacer } from "../base/pacer.js";
import type { Arrays, Stateful, Take } from "../base/stateful.js";
import { RunningStatistics, unlessRounding, variance } from "../base/statistics.js";
import { standardize } from "../estimators/advantages.js";
import { bestConstantValue } from "../estimators/baselines.js";
import { discountWeights } from "../estimators/returns.js";
import { type Estimator, requireWeights, type Trajectory } from "../estimators/trajectory.js";
import { pick, type Rollout } from "../rollout/rollout.js";
import { type Estimate, weightDiscount } from "./algorithm.js";
import type { Learner } from "./learner.js";

/** Gives each step of a rollout its advantage and its value target, in units that do not depend on the reward's. */
export class Estimation implements Stateful {
  /** Of every value target so far. */
  private readonly returns = new RunningStatistics(1);

  /** A user's `estimator` replaces the algorithm's advantages. The critic's targets stay the algorithm's. */
  constructor(
    private readonly learner: Learner,
    private readonly estimator: Estimator | undefined,
  ) {}

  /** Fills in the table, and returns the share of the targets' variance that the critic explained. */
  async estimate(rollout: Rollout, rows: Int32Array, coefficients: Coefficients, pacer: Pacer): Promise<number | null> {
    const { algorithm, critic, options } = this.learner;
    const { table, segments } = rollout;
    // A critic that starts far from the returns needs many batches to bootstrap its way there.
    if (critic && options.normalizeRewards && this.returns.count === 0) {
      critic.units[0] = bestConstantValue(trajectoriesOf(rollout), coefficients.gamma);
    }
    for (const _ of this.learner.predict(table, rollout.size)) if (pacer.due) await pacer.rest();

    const trajectories = trajectoriesOf(rollout);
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
    const scale = options.normalizeRewards ? this.followUnits(targets) : 1;
    const advantages = options.normalizeAdvantages && rows.length > 1 ? standardize(weights) : weights;
    scatter(advantages, advantages === weights ? 1 / scale : 1, table.advantages, rows);
    scatter(targets, 1, table.valueTargets, rows);

    const spread = variance(targets);
    this.learner.requireFinite("the variance of the returns", spread, "Keep rewards below 1e100 in size.");
    return critic && spread > 0 ? 1 - variance(errors) / spread : null;
  }

  save(): Arrays {
    return { returns: this.returns.toArray() };
  }

  load(take: Take): void {
    this.returns.load(take("returns"));
  }

  /** Moves the critic to the mean and spread of the returns so far, and returns that spread. */
  private followUnits(targets: Float64Array): number {
    const { returns } = this;
    returns.addColumn(targets);
    // Until the returns vary, their size is the only unit. While that is 0 too, so is all that is divided by it.
    const scale = returns.std(0) || Math.abs(returns.mean[0]) || 1;
    this.learner.critic?.rescale(returns.mean[0], scale);
    return scale;
  }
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

function scatter(values: Float64Array, factor: number, column: Float64Array, rows: Int32Array): void {
  for (let index = 0; index < rows.length; index++) column[rows[index]] = factor * values[index];
}

export function trajectoriesOf({ table, segments }: Rollout): Trajectory[] {
  const { values } = table;
  return segments.map(({ rows, finalRow, episode, firstStep }) => ({
    rewards: pick(table.rewards, rows),
    values: pick(values, rows),
    finalValue: finalRow === undefined ? 0 : values[finalRow],
    terminated: finalRow === undefined,
    episode,
    firstStep,
  }));
}
