import type { Coefficients } from "../base/options.js";
import type { Pacer } from "../base/pacer.js";
import { deriveSeed, Purpose, RandomStream, shuffle } from "../base/random.js";
import type { Rollout } from "../rollout/rollout.js";
import { BLOCK_ROWS, type Learner } from "./learner.js";
import { Totals } from "./policy-gradient.js";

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

/** Follows Σ weight · ∇log π over a rollout whose advantages are filled in. It shuffles `rows`. */
export async function update(
  learner: Learner,
  rollout: Rollout,
  rows: Int32Array,
  coefficients: Coefficients,
  pacer: Pacer,
): Promise<UpdateDiagnostics> {
  const { seed, epochs = 1, minibatchSize = Infinity } = learner.options;
  const stream = new RandomStream(deriveSeed(deriveSeed(seed, Purpose.shuffling), learner.update));
  const minibatches = split(rows, minibatchSize);
  const episodes = learner.algorithm.averageOver === "episodes" ? rollout.segments.length : undefined;
  const totals = new Totals();
  let norms = 0;
  let taken = 0;

  for (; taken < epochs * minibatches.length; taken++) {
    if (minibatches.length > 1 && taken % minibatches.length === 0) shuffle(rows, stream);
    const minibatch = minibatches[taken % minibatches.length];
    const earlierKl = totals.kl;
    for (const optimizer of learner.optimizers) optimizer.clearGradient();
    for (let first = 0; first < minibatch.length; first += BLOCK_ROWS) {
      const block = minibatch.subarray(first, first + BLOCK_ROWS);
      learner.accumulatePolicy(rollout.table, block, 1 / (episodes ?? minibatch.length), coefficients, totals);
      learner.accumulateValue(rollout.table, block, 1 / minibatch.length, coefficients, totals);
      if (pacer.due) await pacer.rest();
    }
    if ((totals.kl - earlierKl) / minibatch.length > coefficients.targetKl) break;
    norms += learner.step(coefficients);
  }
  learner.requireFinite("the norm of the weights", learner.norm("parameters"));
  learner.update++;

  return {
    policyLoss: -totals.objective / (episodes ?? totals.steps),
    valueLoss: learner.critic ? totals.valueSquares / totals.steps : null,
    entropy: totals.entropy / totals.steps,
    approxKl: totals.kl / totals.steps,
    clipFraction: totals.clipped / totals.steps,
    gradientNorm: norms / taken,
  };
}

/** Views of `rows` that are as equal as can be and at most `size` long, so that no leftover gets a step to itself. */
export function split(rows: Int32Array, size: number): Int32Array[] {
  const most = size === 1 ? rows.length : Math.floor(rows.length / 2);
  const count = Math.max(1, Math.min(Math.ceil(rows.length / size), most));
  const edge = (index: number): number => Math.ceil((index * rows.length) / count);
  return Array.from({ length: count }, (_, index) => rows.subarray(edge(index), edge(index + 1)));
}
