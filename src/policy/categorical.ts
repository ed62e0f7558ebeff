import type { Kernels, Softmax, WeightedActions } from "../kernels/kernels.js";
import type { Matrix } from "../kernels/matrix.js";
import type { Activations, Batch } from "../network/layer.js";
import type { Network } from "../network/network.js";
import type { Layout } from "../spaces/layout.js";
import type { PolicyColumns } from "./columns.js";

/** A softmax over the legal choices of each discrete part of the action. */
export class Categorical implements Softmax {
  readonly logits: Matrix;
  readonly logitStep: number;
  readonly nvec: Int32Array;
  readonly capacity: number;
  readonly probabilities: Float32Array;
  readonly logProbabilities: Float32Array;

  /** The logits follow the Gaussian means in a row of `output`. With action features, each row holds one logit. */
  constructor(
    private readonly network: Network,
    readonly layout: Layout,
    readonly output: Activations,
  ) {
    const { arena, capacity } = network;
    const { continuousSize, categoryCount, nvec } = layout;
    const { address, stride, rowsPerSample } = output;
    this.logits = { address: address + 4 * continuousSize, columns: categoryCount, stride: rowsPerSample * stride };
    this.logitStep = rowsPerSample > 1 ? stride : 1;
    this.capacity = capacity;
    this.probabilities = arena.allocate(Float32Array, capacity * categoryCount);
    this.logProbabilities = arena.allocate(Float32Array, capacity * categoryCount);
    this.nvec = arena.allocate(Int32Array, nvec.length);
    for (const [part, count] of nvec.entries()) this.nvec[part] = count;
  }

  /** Call after the network's forward pass. */
  forward(batch: Batch<PolicyColumns>, temperature: number): void {
    this.network.arena.kernels.softmax(
      this,
      batch.columns.masks?.byteOffset ?? 0,
      batch,
      Math.min(1 / temperature, 1e30),
    );
  }

  /**
   * Replaces the uniform noise in the row of `samples` that begins at `at` with choices from distribution `index` of
   * the batch. Greedy takes the first of the likeliest choices. Returns false if the distribution is not finite.
   */
  sample(index: number, samples: Float64Array, at: number, greedy: boolean): boolean {
    const { probabilities, logProbabilities: logs, nvec, capacity } = this;
    at += this.layout.continuousSize;
    for (let part = 0, start = index; part < nvec.length; start += capacity * nvec[part++]) {
      let chosen = 0;
      let rest = greedy ? 0 : samples[at + part];
      for (let choice = 0, cell = start; choice < nvec[part] && rest >= 0; choice++, cell += capacity) {
        // Rounding may leave some `rest` after the last choice, and that must not select an illegal one.
        if (greedy ? logs[cell] > logs[start + capacity * chosen] : probabilities[cell] > 0) chosen = choice;
        if (!greedy) rest -= probabilities[cell];
      }
      samples[at + part] = chosen;
      if (Number.isNaN(logs[start])) return false;
    }
    return true;
  }
}

/** Adds log π of each sample's choices to `logs`. */
export function addCategoricalLogs(
  { nvec, capacity, logProbabilities, layout }: Categorical,
  { columns: { samples }, rows, size }: Batch<PolicyColumns>,
  logs: Float64Array,
): void {
  const { size: width, continuousSize } = layout;
  for (let index = 0; index < size; index++) {
    let sum = 0;
    for (let part = 0, start = 0, at = rows[index] * width + continuousSize; part < nvec.length; start += nvec[part++])
      sum += logProbabilities[(start + (samples[at++] | 0)) * capacity + index];
    logs[index] += sum;
  }
}

/** Writes the gradient of weight · log π + entropyWeight · entropy at the logits, and returns the sum of the entropies. */
export function categoricalBackward(
  categorical: Categorical,
  { columns, rows, size }: Batch<PolicyColumns>,
  { weights, entropyWeight }: Pick<WeightedActions, "weights" | "entropyWeight">,
  outputGradient: Activations,
  kernels: Kernels,
): number {
  const { layout, logits, nvec } = categorical;
  const first = layout.continuousSize;
  const gradient = { address: outputGradient.address + 4 * first, columns: logits.columns, stride: logits.stride };
  const actions = { address: columns.samples.byteOffset + 8 * first, columns: nvec.length, stride: layout.size };
  return kernels.softmaxBackward(categorical, gradient, { rows, size, actions, weights, entropyWeight });
}
