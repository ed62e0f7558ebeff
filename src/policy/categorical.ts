import { logarithm } from "../base/logarithm.js";
import type { Arena } from "../kernels/arena.js";
import type { Layout } from "../spaces/layout.js";

/** Stands for log 0. It is finite, so that 0 · log 0 comes out as 0. */
const IMPOSSIBLE = -1e30;

/** Where a block's logits lie: that of category `c` in slot `s` is `values[s · stride + first + c · step]`. */
export interface Logits {
  readonly values: Float32Array;
  readonly stride: number;
  readonly first: number;
  readonly step: number;
}

/** A softmax for each discrete part of the action, over its legal choices, for a block of decisions. */
export class Categorical {
  /** By slot and category: the logit less the largest of its part, and the exponential of that. */
  readonly shifted: Float32Array;
  readonly weights: Float32Array;
  /** By slot and part: Σ weights, and its logarithm. So π = weight / total, and log π = shifted − log total. */
  readonly totals: Float64Array;
  readonly logTotals: Float64Array;

  constructor(
    private readonly arena: Arena,
    readonly layout: Layout,
    readonly logits: Logits,
    slots: number,
  ) {
    this.shifted = new Float32Array(slots * layout.categories);
    this.weights = arena.allocate(Float32Array, slots * layout.categories);
    this.totals = new Float64Array(slots * layout.choices.length);
    this.logTotals = new Float64Array(slots * layout.choices.length);
  }

  prepare(masks: Uint8Array | undefined, rows: Int32Array, count: number, temperature: number): void {
    const { shifted, weights, totals, logTotals } = this;
    const { choices, categories } = this.layout;
    const { values, stride, first, step } = this.logits;
    const coldness = 1 / temperature;
    for (let slot = 0; slot < count; slot++) {
      const logit = slot * stride + first;
      const mask = rows[slot] * categories;
      for (let part = 0, start = 0; part < choices.length; start += choices[part++]) {
        const end = start + choices[part];
        let largest = -Infinity;
        for (let category = start; category < end; category++) {
          const value = values[logit + category * step];
          if (value > largest && (!masks || masks[mask + category])) largest = value;
        }
        for (let category = start; category < end; category++) {
          const value = (values[logit + category * step] - largest) * coldness;
          const at = slot * categories + category;
          weights[at] = shifted[at] = (masks && !masks[mask + category]) || value < IMPOSSIBLE ? IMPOSSIBLE : value;
        }
      }
    }
    this.arena.kernels.exponential(weights.byteOffset, count * categories);
    for (let index = 0, at = 0; index < count * choices.length; index++) {
      let total = 0;
      for (const end = at + choices[index % choices.length]; at < end; at++) total += weights[at];
      totals[index] = total;
      logTotals[index] = logarithm(total);
    }
  }

  /** Turns the uniform numbers in `samples`, whose row begins at `at`, into choices. Greedy takes the first likeliest. */
  sample(slot: number, samples: Float64Array, at: number, greedy: boolean): void {
    const { shifted, weights, totals } = this;
    const { choices, categories, numbers } = this.layout;
    for (let part = 0, start = slot * categories; part < choices.length; start += choices[part++]) {
      let chosen = 0;
      if (!greedy) {
        let rest = samples[at + numbers + part] * totals[slot * choices.length + part];
        for (let choice = 0; choice < choices[part] && rest >= 0; choice++) {
          // Rounding may leave some `rest` after the last choice; it must not fall to one that is illegal.
          if (weights[start + choice] > 0) chosen = choice;
          rest -= weights[start + choice];
        }
      } else {
        while (shifted[start + chosen] < 0) chosen++;
      }
      samples[at + numbers + part] = chosen;
    }
  }

  logProbability(slot: number, samples: Float64Array, at: number): number {
    const { choices, categories, numbers } = this.layout;
    let sum = 0;
    for (let part = 0, start = slot * categories; part < choices.length; start += choices[part++]) {
      sum += this.shifted[start + samples[at + numbers + part]] - this.logTotals[slot * choices.length + part];
    }
    return sum;
  }

  /** The probability of every category, in the order of a mask. */
  probabilities(slot: number): number[] {
    const { choices, categories } = this.layout;
    const result: number[] = [];
    for (let part = 0, at = slot * categories; part < choices.length; part++) {
      const total = this.totals[slot * choices.length + part];
      for (const end = at + choices[part]; at < end; at++) result.push(this.weights[at] / total);
    }
    return result;
  }
}
