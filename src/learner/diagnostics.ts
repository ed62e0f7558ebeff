import { LOSS_STATS, type LossStats, type Model, type NetworkName } from "./model.js";

/** Means over the minibatches of one update, each measured before its step. */
export interface UpdateDiagnostics {
  /** Minus the surrogate objective. Its gradient is the policy gradient, but its value says nothing of progress. */
  policyLoss: number;
  /** The critic's mean squared error, in its own units; null with no critic. */
  valueLoss: number | null;
  entropy: number;
  /** How far the policy has moved from the one that acted: the mean of ratio − 1 − log ratio. */
  approxKl: number;
  /** The share of ratios outside the clip range. */
  clipFraction: number;
  /** Before clipping. */
  gradientNorm: number;
}

/** Sums the statistics of an update's minibatches. */
export class UpdateLog {
  private readonly sums = new Float64Array(LOSS_STATS.length);
  private decisions = 0;
  private policyDivisor = 0;
  private norms = 0;
  private steps = 0;

  /** Adds what the shards have summed over `count` decisions, and returns the means of this minibatch. */
  addMinibatch(
    model: Model,
    networks: readonly NetworkName[],
    shards: number,
    count: number,
    policyDivisor: number,
  ): LossStats {
    const sums = LOSS_STATS.map((_, stat) => {
      let sum = 0;
      for (const name of networks)
        for (let shard = 0; shard < shards; shard++) sum += model[name]?.shards[shard].stats[stat] ?? 0;
      this.sums[stat] += sum;
      return sum;
    });
    this.decisions += count;
    this.policyDivisor += policyDivisor;
    return meansOf(sums, count, policyDivisor);
  }

  addStep(gradientNorm: number): void {
    this.norms += gradientNorm;
    this.steps++;
  }

  diagnostics(hasCritic: boolean): UpdateDiagnostics {
    const means = meansOf(this.sums, this.decisions, this.policyDivisor);
    return {
      ...means,
      valueLoss: hasCritic ? means.valueLoss : null,
      gradientNorm: this.norms / Math.max(this.steps, 1),
    };
  }
}

function meansOf(sums: ArrayLike<number>, count: number, policyDivisor: number): LossStats {
  const means = {} as LossStats;
  for (const [stat, name] of LOSS_STATS.entries())
    means[name] = sums[stat] / (name === "policyLoss" ? policyDivisor : count);
  return means;
}
