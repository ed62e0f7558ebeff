import type { Arena } from "../kernels/arena.js";
import type { Network } from "../network/network.js";
import type { Layout } from "../spaces/layout.js";
import { UNBOUNDED } from "../spaces/spaces.js";

/** log σ is kept within ± this. */
const LOG_STD_LIMIT = 10;
/** ½ log 2π. */
export const LOG_ROOT_TWO_PI = 0.9189385332046727;

/** action = clip(centre + radius · sample, low, high), for each number. */
type ActionScaling = Record<"low" | "high" | "centre" | "radius", readonly number[]>;

/** With `scaled`, [−1, 1] is mapped to the bounds where both are finite. */
export function actionScaling(layout: Layout, scaled: boolean): ActionScaling {
  const [low, high] = [layout.bounds("low"), layout.bounds("high")];
  const radii = low.map((bound, index) => (scaled && high[index] - bound < UNBOUNDED ? (high[index] - bound) / 2 : 0));
  return {
    low,
    high,
    centre: radii.map((radius, index) => radius && low[index] + radius),
    radius: radii.map((radius) => radius || 1),
  };
}

/** An independent normal for each number of the action. The network gives the means; σ does not depend on the state. */
export class Gaussian {
  readonly std: Float32Array;
  readonly scaling: ActionScaling;
  private readonly integers: readonly (boolean | undefined)[];

  constructor(
    private readonly arena: Arena,
    layout: Layout,
    readonly network: Network,
    readonly logStd: Float32Array,
    scaleActions: boolean,
  ) {
    this.std = arena.allocate(Float32Array, logStd.length);
    this.scaling = actionScaling(layout, scaleActions);
    this.integers = layout.integers();
  }

  /** Call after log σ has changed. */
  refresh(): void {
    const { logStd } = this;
    for (let index = 0; index < logStd.length; index++)
      logStd[index] = Math.max(-LOG_STD_LIMIT, Math.min(LOG_STD_LIMIT, logStd[index]));
  }

  prepare(): void {
    const { std } = this;
    std.set(this.logStd);
    this.arena.kernels.exponential(std.byteOffset, std.length);
  }

  /** Turns the standard normals in `samples`, whose row begins at `at`, into samples. */
  sample(slot: number, samples: Float64Array, at: number, temperature: number): void {
    const { outputs, outputStride } = this.network;
    for (let index = 0; index < this.std.length; index++) {
      // π^(1 / temperature) is the same normal with its variance times the temperature.
      const noise = temperature === 0 ? 0 : samples[at + index] * Math.sqrt(temperature);
      samples[at + index] = outputs[slot * outputStride + index] + this.std[index] * noise;
    }
  }

  /** Σ −z²/2 − log σ − ½ log 2π, with z = (sample − mean) / σ. */
  logProbability(slot: number, samples: Float64Array, at: number): number {
    const { outputs, outputStride } = this.network;
    let sum = 0;
    for (let index = 0; index < this.std.length; index++) {
      const z = (samples[at + index] - outputs[slot * outputStride + index]) / this.std[index];
      sum -= (z * z) / 2 + this.logStd[index] + LOG_ROOT_TWO_PI;
    }
    return sum;
  }

  toAction(sample: number, index: number): number {
    const { low, high, centre, radius } = this.scaling;
    const action = Math.max(low[index], Math.min(high[index], centre[index] + radius[index] * sample));
    return this.integers[index] ? Math.floor(action + 0.5) : action;
  }
}
