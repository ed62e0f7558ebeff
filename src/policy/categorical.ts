import type { Arena } from "../kernels/arena.js";
import type { Layout } from "../spaces/layout.js";

/** Where a block's logits lie: that of category `c` in slot `s` is `values[s · stride + first + c · step]`. */
interface Logits {
  readonly values: Float32Array;
  readonly stride: number;
  readonly first: number;
  readonly step: number;
}

/** A softmax for each discrete part of the action, over its legal choices, for a block of decisions. */
export class Categorical {
  /** π and log π, by slot and category. */
  readonly probabilities: Float32Array;
  readonly logs: Float32Array;
  readonly choices: Int32Array;
  private readonly sums: Float32Array;

  constructor(
    private readonly arena: Arena,
    readonly layout: Layout,
    readonly logits: Logits,
    slots: number,
  ) {
    this.probabilities = arena.allocate(Float32Array, slots * layout.categoryCount);
    this.logs = arena.allocate(Float32Array, slots * layout.categoryCount);
    this.sums = arena.allocate(Float32Array, slots * layout.nvec.length);
    this.choices = arena.allocate(Int32Array, layout.nvec.length);
    this.choices.set(layout.nvec);
  }

  prepare(masks: Uint8Array | undefined, rows: Int32Array, count: number, temperature: number): void {
    const { probabilities, logs, sums, choices } = this;
    const { values, stride, first, step } = this.logits;
    this.arena.kernels.softmax(
      probabilities.byteOffset,
      logs.byteOffset,
      sums.byteOffset,
      values.byteOffset + 4 * first,
      stride,
      step,
      masks?.byteOffset ?? 0,
      rows.byteOffset,
      count,
      choices.byteOffset,
      choices.length,
      this.layout.categoryCount,
      Math.min(1 / temperature, 1e30),
    );
  }

  /** Turns the uniform numbers in `samples`, whose row begins at `at`, into choices. Greedy takes the first likeliest. */
  sample(slot: number, samples: Float64Array, at: number, greedy: boolean): void {
    const { probabilities, logs, choices } = this;
    const { categoryCount, continuousSize } = this.layout;
    for (let part = 0, start = slot * categoryCount; part < choices.length; start += choices[part++]) {
      let chosen = 0;
      let rest = greedy ? 0 : samples[at + continuousSize + part];
      for (let choice = 0; choice < choices[part] && rest >= 0; choice++) {
        // Rounding may leave some `rest` after the last choice; it must not fall to one that is illegal.
        if (greedy ? logs[start + choice] > logs[start + chosen] : probabilities[start + choice] > 0) chosen = choice;
        if (!greedy) rest -= probabilities[start + choice];
      }
      samples[at + continuousSize + part] = chosen;
    }
  }

  logProbability(slot: number, samples: Float64Array, at: number): number {
    const { choices } = this;
    const { categoryCount, continuousSize } = this.layout;
    let sum = 0;
    for (let part = 0, start = slot * categoryCount; part < choices.length; start += choices[part++]) {
      sum += this.logs[start + (samples[at + continuousSize + part] | 0)];
    }
    return sum;
  }
}
