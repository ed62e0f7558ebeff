import type { Surrogate } from "../algorithms/algorithm.js";
import type { LearningArena } from "../kernels/backends.js";
import { Backward, type Transposes } from "../network/backward.js";
import type { Actor } from "../policy/actor.js";
import { categoricalGradient, gaussianGradient } from "../policy/score.js";
import type { RolloutColumns } from "../rollout/rollout-buffer.js";
import type { Rows } from "../rollout/sequences.js";
import { Order, Total } from "./model.js";

/** Σ weight · ∇log π + β · ∇entropy, a block of decisions at a time. */
export class PolicyGradient {
  private readonly backward: Backward;
  private readonly logProbabilities: Float64Array;
  private readonly ratios: Float32Array;
  private readonly weights: Float32Array;

  constructor(
    private readonly arena: LearningArena,
    private readonly actor: Actor,
    transposes: Transposes,
    private readonly surrogate: Surrogate,
    private readonly learnStd: boolean,
  ) {
    this.backward = new Backward(arena, actor.network, transposes);
    this.logProbabilities = new Float64Array(actor.slots);
    this.ratios = arena.allocate(Float32Array, actor.slots);
    this.weights = arena.allocate(Float32Array, actor.slots);
  }

  /** Adds the gradient over `rows` to `gradient`, which is laid out like the actor's parameters. */
  accumulate(
    columns: RolloutColumns,
    { rows, widths }: Rows,
    orders: Float64Array,
    gradient: Float32Array,
    totals: Float64Array,
  ): void {
    const { actor, weights } = this;
    const { gaussian, categorical } = actor;
    const { outputGradient } = this.backward;
    const { size, continuousSize, categoryCount } = actor.layouts.action;
    const share = orders[Order.policyShare];

    actor.evaluate(columns, rows, rows.length, 1, widths);
    this.compareWithActing(columns, rows);
    this.weigh(columns, rows, share, orders[Order.clipRange], totals);

    const block = { samples: columns.samples, size, rows, weights, bonus: share * orders[Order.entropyCoefficient] };
    if (categoryCount > 0)
      totals[Total.entropy] += categoricalGradient(categorical, block, outputGradient, this.arena.kernels);
    if (continuousSize > 0) {
      const logStdAt = (gaussian.logStd.byteOffset - actor.parameters.byteOffset) / 4;
      totals[Total.entropy] += gaussianGradient(
        gaussian,
        block,
        outputGradient,
        this.learnStd ? gradient.subarray(logStdAt) : undefined,
      );
    }
    this.backward.accumulate(rows.length * actor.rowsPerSlot, gradient.byteOffset);
  }

  /** ratio = π now / π when it acted. */
  private compareWithActing(columns: RolloutColumns, rows: Int32Array): void {
    const { actor, logProbabilities, ratios } = this;
    const acted = columns.logProbabilities;
    for (let slot = 0; slot < rows.length; slot++) {
      logProbabilities[slot] = actor.logProbability(slot, columns, rows[slot]);
      ratios[slot] = logProbabilities[slot] - acted[rows[slot]];
    }
    this.arena.kernels.exponential(ratios.byteOffset, rows.length);
  }

  private weigh(
    { advantages, logProbabilities: acted }: RolloutColumns,
    rows: Int32Array,
    share: number,
    clipRange: number,
    totals: Float64Array,
  ): void {
    const { surrogate, logProbabilities, ratios, weights } = this;
    let [objective, kl, clipped] = [0, 0, 0];
    for (let slot = 0; slot < rows.length; slot++) {
      const advantage = advantages[rows[slot]];
      const ratio = ratios[slot];
      weights[slot] = share * surrogate.weight(advantage, ratio, clipRange);
      objective += surrogate.value(advantage, logProbabilities[slot], ratio, clipRange);
      kl += ratio - 1 - (logProbabilities[slot] - acted[rows[slot]]);
      if (Math.abs(ratio - 1) > clipRange) clipped++;
    }
    totals[Total.objective] += objective;
    totals[Total.kl] += kl;
    totals[Total.clipped] += clipped;
  }
}
