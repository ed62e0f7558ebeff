import type { LearningArena } from "../kernels/backends.js";

const BETA_1 = 0.9;
const BETA_2 = 0.999;
const EPSILON = 1e-5;

/** Moves parameters up a gradient, by Adam or by plain gradient ascent. */
export class Optimizer {
  readonly gradient: Float32Array;
  private readonly moments?: { means: Float32Array; squares: Float32Array };
  /** β₁ᵗ and β₂ᵗ, as running products: `**` may differ between engines. */
  private meanDecay = 1;
  private squareDecay = 1;

  constructor(
    private readonly arena: LearningArena,
    readonly parameters: Float32Array,
    method: "adam" | "sgd",
  ) {
    const vector = (): Float32Array => arena.allocate(Float32Array, parameters.length);
    this.gradient = vector();
    if (method === "adam") this.moments = { means: vector(), squares: vector() };
  }

  clearGradient(): void {
    this.arena.kernels.clear(this.gradient.byteOffset, this.gradient.length);
  }

  sumOfSquares(vector: Float32Array): number {
    return this.arena.kernels.sumOfSquares(vector.byteOffset, vector.length);
  }

  /** Takes one step along `scale · gradient`. */
  step(learningRate: number, scale: number): void {
    const { kernels } = this.arena;
    const { byteOffset: parameters, length } = this.parameters;
    if (!this.moments) {
      kernels.ascend(parameters, this.gradient.byteOffset, length, learningRate * scale);
      return;
    }
    // (m / c₁) / (√(v / c₂) + ε) = (√c₂ / c₁) · m / (√v + √c₂ · ε), with c = 1 − βᵗ.
    this.meanDecay *= BETA_1;
    this.squareDecay *= BETA_2;
    const root = Math.sqrt(1 - this.squareDecay);
    const rate = (learningRate * root) / (1 - this.meanDecay);
    const { means, squares } = this.moments;
    kernels.adam(
      parameters,
      this.gradient.byteOffset,
      means.byteOffset,
      squares.byteOffset,
      length,
      scale,
      1 - BETA_1,
      1 - BETA_2,
      rate,
      root * EPSILON,
    );
  }
}
