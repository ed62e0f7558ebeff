import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import type { Yielder } from "../base/yielder.js";
import type { Learner } from "../learner/learner.js";
import { Total } from "../learner/model.js";
import type { Coefficients } from "../options/options.js";
import type { RolloutBuffer, RolloutColumns } from "../rollout/rollout-buffer.js";
import { sequenceStart, shuffleSequences } from "../rollout/sequences.js";

const LEAST_CLIP_FRACTION = 0.1;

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

/** Follows Σ weight · ∇log π over a rollout whose advantages are filled in. It shuffles the table's order, which is `rows`. */
export async function update(
  learner: Learner,
  rollout: RolloutBuffer,
  rows: Int32Array,
  coefficients: Coefficients,
  yielder: Yielder,
): Promise<UpdateDiagnostics> {
  const { seed, epochs = 1, minibatchSize = Infinity } = learner.options;
  const stream = new RandomStream(deriveSeed(deriveSeed(seed, Purpose.shuffling), learner.update));
  const minibatches = split(rows.length, minibatchSize);
  const episodes = learner.algorithm.averageOver === "episodes" ? rollout.segments.length : undefined;
  const totals = new Float64Array(learner.totals.length);
  const { columns } = rollout;
  const mostClipped = learner.actor.layouts.action.continuousSize > 0 ? 1 : clipFractionLimit(columns, rows);
  let [steps, norms, taken] = [0, 0, 0];

  for (let turn = 0; turn < epochs * minibatches.length; turn++) {
    if (minibatches.length > 1 && turn % minibatches.length === 0) shuffleSequences(columns, rows.length, stream);
    const minibatch = minibatches[turn % minibatches.length];
    const first = sequenceStart(columns, minibatch.first);
    const count = sequenceStart(columns, minibatch.first + minibatch.count) - first;
    if (count === 0) continue;
    for (const _ of learner.gradient(columns, first, count, episodes ?? count, coefficients)) {
      if (yielder.due) await yielder.yield();
    }
    steps += count;
    for (let field = 0; field < totals.length; field++) totals[field] += learner.totals[field];
    if (learner.totals[Total.kl] / count > coefficients.targetKl) break;
    if (learner.totals[Total.clipped] / count > mostClipped) break;
    norms += learner.step(coefficients);
    taken++;
  }
  learner.requireFiniteWeights();
  learner.update++;

  return {
    policyLoss: -totals[Total.objective] / (episodes ?? steps),
    valueLoss: learner.critic ? totals[Total.squares] / steps : null,
    entropy: totals[Total.entropy] / steps,
    approxKl: totals[Total.kl] / steps,
    clipFraction: totals[Total.clipped] / steps,
    gradientNorm: norms / Math.max(taken, 1),
  };
}

/**
 * A discrete policy that is nearly certain almost never tries another action. Its advantages are then near 0, so they
 * neither oppose a step that flips its choices nor trigger the clip. An update therefore ends once the share of ratios
 * outside the clip range is far above the entropy of the policy that acted, which is −mean(log π).
 */
function clipFractionLimit({ logProbabilities }: RolloutColumns, rows: Int32Array): number {
  let sum = 0;
  for (let index = 0; index < rows.length; index++) sum += logProbabilities[rows[index]];
  return LEAST_CLIP_FRACTION - (2 * sum) / rows.length;
}

/** Runs of rows that are as equal as can be and at most `size` long, so that no leftover gets a step to itself. */
export function split(rows: number, size: number): { first: number; count: number }[] {
  const most = size === 1 ? rows : Math.floor(rows / 2);
  const runs = Math.max(1, Math.min(Math.ceil(rows / size), most));
  const edge = (index: number): number => Math.ceil((index * rows) / runs);
  return Array.from({ length: runs }, (_, index) => ({ first: edge(index), count: edge(index + 1) - edge(index) }));
}
