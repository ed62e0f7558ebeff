import type { LearningArena } from "../kernels/backends.js";
import { Backward, type Transposes } from "../network/backward.js";
import type { Actor } from "../policy/actor.js";
import { categoricalGradient, gaussianGradient } from "../policy/score.js";
import type { Table } from "../rollout/rollout.js";
import type { Surrogate } from "./algorithm.js";
import { Order, Total } from "./models.js";

/** Σ weight · ∇log π + β · ∇entropy, a block of decisions at a time. */
export class PolicyGradient {
  private readonly backward: Backward;
  private readonly logProbabilities: Float64Array;
  private readonly ratios: Float32Array;
  private readonly logStdGradient: Float64Array;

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
    this.logStdGradient = new Float64Array(actor.layouts.action.numbers);
  }

  /** Adds the gradient over `rows` to `gradient`, which is laid out like the actor's parameters. */
  accumulate(table: Table, rows: Int32Array, orders: Float64Array, gradient: Float32Array, totals: Float64Array): void {
    const { actor, surrogate, logProbabilities, ratios, logStdGradient } = this;
    const { outputGradient } = this.backward;
    const share = orders[Order.policyShare];
    const clipRange = orders[Order.clipRange];
    const bonus = share * orders[Order.entropyCoefficient];

    actor.evaluate(table, rows, rows.length);
    for (let slot = 0; slot < rows.length; slot++) {
      logProbabilities[slot] = actor.logProbability(slot, table, rows[slot]);
      ratios[slot] = logProbabilities[slot] - table.logProbabilities[rows[slot]];
    }
    this.arena.kernels.exponential(ratios.byteOffset, rows.length);

    for (let slot = 0; slot < rows.length; slot++) {
      const row = rows[slot];
      const at = row * actor.layouts.action.size;
      const ratio = ratios[slot];
      const weight = share * surrogate.weight(table.advantages[row], ratio, clipRange);
      totals[Total.entropy] +=
        gaussianGradient(actor.gaussian, slot, table.samples, at, weight, bonus, outputGradient, logStdGradient) +
        categoricalGradient(actor.categorical, slot, table.samples, at, weight, bonus, outputGradient);
      totals[Total.objective] += surrogate.value(table.advantages[row], logProbabilities[slot], ratio, clipRange);
      totals[Total.kl] += ratio - 1 - (logProbabilities[slot] - table.logProbabilities[row]);
      totals[Total.clipped] += Math.abs(ratio - 1) > clipRange ? 1 : 0;
    }

    this.backward.accumulate(rows.length * actor.rowsPerSlot, gradient.byteOffset);
    const logStdAt = (actor.gaussian.logStd.byteOffset - actor.parameters.byteOffset) / 4;
    for (let index = 0; index < logStdGradient.length; index++) {
      if (this.learnStd) gradient[logStdAt + index] += logStdGradient[index];
      logStdGradient[index] = 0;
    }
  }
}
