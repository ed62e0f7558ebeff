import type { LearningArena } from "../kernels/backends.js";

const BETA_1 = 0.9;
const BETA_2 = 0.999;
const EPSILON = 1e-5;
/**
 * A gradient counts as at most this many times Adam's root mean square, which is raised to fit. After a long calm,
 * plain Adam answers one surprise with 1 / √(1 − β₂) = 32 full steps in every weight, and that undoes a solved policy.
 */
const MOST_SPIKE = 4;

/** Parameters, and the means to move them up a gradient, by Adam or by plain ascent. All its state is in the arena. */
export class Optimizer {
  readonly parameters: Float32Array;
  /** Each shard of a minibatch adds to its own. `gather` then adds them all to the first. */
  readonly gradients: readonly Float32Array[];
  /** Adam's two moments, and its corrections 1 − β₁ᵗ and 1 − β₂ᵗ. */
  readonly moments?: { means: Float32Array; squares: Float32Array; corrections: Float64Array };

  constructor(
    private readonly arena: LearningArena,
    length: number,
    method: "adam" | "sgd",
    shards: number,
  ) {
    const vector = (): Float32Array => arena.allocate(Float32Array, length);
    this.parameters = vector();
    this.gradients = Array.from({ length: shards }, vector);
    if (method === "adam")
      this.moments = { means: vector(), squares: vector(), corrections: arena.allocate(Float64Array, 2) };
  }

  get gradient(): Float32Array {
    return this.gradients[0];
  }

  clear(shard: number): void {
    this.arena.kernels.clear(this.gradients[shard].byteOffset, this.parameters.length);
  }

  /** Always in order of shard, whichever thread made which. */
  gather(shards: number): void {
    const { byteOffset, length } = this.gradient;
    for (let shard = 1; shard < shards; shard++)
      this.arena.kernels.ascend(byteOffset, this.gradients[shard].byteOffset, length, 1);
  }

  sumOfSquares(vector: Float32Array): number {
    return this.arena.kernels.sumOfSquares(vector.byteOffset, vector.length);
  }

  /** Multiplies the gradients that Adam remembers by `factor`. */
  rescale(factor: number): void {
    if (!this.moments) return;
    const { means, squares } = this.moments;
    for (let index = 0; index < means.length; index++) {
      means[index] *= factor;
      squares[index] *= factor * factor;
    }
  }

  /** Takes one step along `scale · gradient`. */
  step(learningRate: number, scale: number): void {
    const { kernels } = this.arena;
    const { byteOffset: parameters, length } = this.parameters;
    if (!this.moments) {
      kernels.ascend(parameters, this.gradient.byteOffset, length, learningRate * scale);
      return;
    }
    // (m / c₁) / (√(v / c₂) + ε) = (√c₂ / c₁) · m / (√v + √c₂ · ε). Each c is a recurrence: `**` may differ between engines.
    const { means, squares, corrections } = this.moments;
    corrections[0] += (1 - BETA_1) * (1 - corrections[0]);
    corrections[1] += (1 - BETA_2) * (1 - corrections[1]);
    const root = Math.sqrt(corrections[1]);
    const rate = (learningRate * root) / corrections[0];
    kernels.adam(
      parameters,
      this.gradient.byteOffset,
      means.byteOffset,
      squares.byteOffset,
      length,
      BETA_1,
      (1 - BETA_1) * scale,
      BETA_2,
      Math.sqrt(1 - BETA_2) * scale,
      corrections[1] / ((1 - BETA_2) * MOST_SPIKE * MOST_SPIKE),
      rate,
      root * EPSILON,
    );
  }
}
