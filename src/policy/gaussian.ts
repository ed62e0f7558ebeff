import type { WeightedActions } from "../kernels/kernels.js";
import type { Activations, Batch } from "../network/layer.js";
import type { Network } from "../network/network.js";
import type { Layout } from "../spaces/layout.js";
import { UNBOUNDED } from "../spaces/spaces.js";
import type { PolicyColumns } from "./columns.js";

/** log σ is kept within ± this. */
const LOG_STD_LIMIT = 10;
/** ½ log 2π. */
const LOG_ROOT_TWO_PI = 0.9189385332046727;

/** action = clip(centre + radius · sample, low, high), for each number. */
export type ActionScaling = Record<"low" | "high" | "centre" | "radius", readonly number[]>;

/** An independent normal for each number of the action. The network gives the means; σ does not depend on the state. */
export class Gaussian {
  /** Where the parameter log σ lies in the network's weights. */
  readonly logStdOffset: number;
  readonly std: Float32Array;
  readonly scaling: ActionScaling;
  private readonly integers: readonly (boolean | undefined)[];

  /** The means are the first columns of `output`. With `scaled`, [−1, 1] is mapped to the bounds where both are finite. */
  constructor(
    readonly network: Network,
    readonly layout: Layout,
    readonly output: Activations,
    scaled: boolean,
  ) {
    const { continuousSize } = layout;
    const [low, high] = [layout.bounds("low"), layout.bounds("high")];
    const radii = low.map((bound, index) =>
      scaled && high[index] - bound < UNBOUNDED ? (high[index] - bound) / 2 : 0,
    );
    const centre = radii.map((radius, index) => radius && low[index] + radius);
    this.scaling = { low, high, centre, radius: radii.map((radius) => radius || 1) };
    this.integers = layout.integers();
    this.logStdOffset = continuousSize && network.parameter("logStd", [continuousSize]).offset;
    this.std = network.arena.allocate(Float32Array, continuousSize);
  }

  /** Call after the weights have changed. */
  clampLogStd(): void {
    const { weights } = this.network;
    for (let at = this.logStdOffset; at < this.logStdOffset + this.std.length; at++)
      weights[at] = Math.max(-LOG_STD_LIMIT, Math.min(LOG_STD_LIMIT, weights[at]));
  }

  /** Call after the network's forward pass. */
  forward(): void {
    const { std, network } = this;
    for (let number = 0; number < std.length; number++) std[number] = network.weights[this.logStdOffset + number];
    network.arena.kernels.exponential(std.byteOffset, std.length);
  }

  /**
   * Replaces the normal noise in the row of `samples` that begins at `at` with a sample from distribution `index` of
   * the batch. Returns false if the distribution is not finite.
   */
  sample(index: number, samples: Float64Array, at: number, temperature: number): boolean {
    const { values, stride } = this.output;
    for (let number = 0; number < this.std.length; number++) {
      // π^(1 / temperature) is the same normal with its variance times the temperature.
      const noise = temperature === 0 ? 0 : samples[at + number] * Math.sqrt(temperature);
      samples[at + number] = values[index * stride + number] + this.std[number] * noise;
      if (!Number.isFinite(samples[at + number])) return false;
    }
    return true;
  }

  toAction(sample: number, number: number): number {
    const { low, high, centre, radius } = this.scaling;
    const action = Math.max(low[number], Math.min(high[number], centre[number] + radius[number] * sample));
    return this.integers[number] ? Math.floor(action + 0.5) : action;
  }
}

/** Adds log π of each sample's numbers to `logs`: Σ −z²/2 − log σ − ½ log 2π, with z = (sample − mean) / σ. */
export function addGaussianLogs(
  gaussian: Gaussian,
  { columns: { samples }, rows, size }: Batch<PolicyColumns>,
  logs: Float64Array,
): void {
  const { values, stride } = gaussian.output;
  const width = gaussian.layout.size;
  for (let number = 0; number < gaussian.std.length; number++) {
    const std = gaussian.std[number];
    const logStd = gaussian.network.weights[gaussian.logStdOffset + number];
    for (let index = 0; index < size; index++) {
      const z = (samples[rows[index] * width + number] - values[index * stride + number]) / std;
      logs[index] -= (z * z) / 2 + logStd + LOG_ROOT_TWO_PI;
    }
  }
}

/**
 * Writes the gradient of weight · log π + entropyWeight · entropy at the means, and returns the sum of the entropies.
 * With z = (sample − mean) / σ, and an entropy of log σ + ½ + ½ log 2π for each number:
 *
 *   ∂ log π / ∂ mean = z / σ      ∂ log π / ∂ log σ = z² − 1      ∂ entropy / ∂ log σ = 1
 *
 * The gradient of log σ is added to `gradient`, which is laid out like the weights. Leave that out to keep σ fixed.
 */
export function gaussianBackward(
  { network, layout, output, std, logStdOffset }: Gaussian,
  { columns: { samples }, rows, size }: Batch<PolicyColumns>,
  { weights, entropyWeight }: Pick<WeightedActions, "weights" | "entropyWeight">,
  outputGradient: Activations,
  gradient: Float32Array | undefined,
): number {
  const { values: means, stride } = output;
  const meanGradient = outputGradient.values;
  const width = layout.size;
  let entropy = 0;
  for (let number = 0; number < std.length; number++) {
    const inverseStd = 1 / std[number];
    let logStdGradient = entropyWeight * size;
    for (let index = 0, at = number; index < size; index++, at += stride) {
      const z = (samples[rows[index] * width + number] - means[at]) * inverseStd;
      meanGradient[at] = weights[index] * z * inverseStd;
      logStdGradient += weights[index] * (z * z - 1);
    }
    if (gradient) gradient[logStdOffset + number] += logStdGradient;
    entropy += network.weights[logStdOffset + number] + 0.5 + LOG_ROOT_TWO_PI;
  }
  return entropy * size;
}
