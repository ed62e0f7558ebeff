// Adam, or plain gradient ascent. The state is arrays in the arena, so any thread can take a step.
import type { AdamMoments, Kernels } from "../kernels/kernels.js";
import type { LearningArena } from "../kernels/learning-arena.js";

const BETA_1 = 0.9;
const BETA_2 = 0.999;
const EPSILON = 1e-5;
/**
 * Adam's second moment is raised so that no gradient exceeds this many times its root. Otherwise one large
 * gradient after many small ones moves every weight by 1 / √(1 − β₂) = 32 full steps, which undoes a solved policy.
 */
const MAX_SPIKE = 4;

export interface AdamState extends AdamMoments {
  /** The bias corrections 1 − β₁ᵗ and 1 − β₂ᵗ. */
  readonly corrections: Float64Array;
}

export function allocateAdam(arena: LearningArena, length: number): AdamState {
  return {
    means: arena.allocate(Float32Array, length),
    squares: arena.allocate(Float32Array, length),
    corrections: arena.allocate(Float64Array, 2),
  };
}

/** Makes Adam's state what it would be if every gradient so far had been multiplied by `factor`. */
export function rescaleAdam({ means, squares }: AdamState, factor: number): void {
  for (let index = 0; index < means.length; index++) {
    means[index] *= factor;
    squares[index] *= factor * factor;
  }
}

/** Moves the weights one step up `scale · gradient`. Without `adam`, the step is plain gradient ascent. */
export function optimizerStep(
  kernels: Kernels,
  { weights, gradient, adam }: { weights: Float32Array; gradient: Float32Array; adam?: AdamState },
  learningRate: number,
  scale: number,
): void {
  if (!adam) {
    kernels.axpy(weights.byteOffset, gradient.byteOffset, weights.length, learningRate * scale);
    return;
  }
  // The corrections are updated step by step, because `**` may round differently in other JavaScript engines.
  const { corrections } = adam;
  corrections[0] += (1 - BETA_1) * (1 - corrections[0]);
  corrections[1] += (1 - BETA_2) * (1 - corrections[1]);
  // (m / c₁) / (√(v / c₂) + ε) = (√c₂ / c₁) · m / (√v + √c₂ · ε)
  const root = Math.sqrt(corrections[1]);
  kernels.adam(weights, gradient, adam, {
    meanDecay: BETA_1,
    gradientWeight: (1 - BETA_1) * scale,
    squareDecay: BETA_2,
    sqrtSquareWeight: Math.sqrt(1 - BETA_2) * scale,
    minSquareFactor: corrections[1] / ((1 - BETA_2) * MAX_SPIKE * MAX_SPIKE),
    rate: (learningRate * root) / corrections[0],
    epsilon: root * EPSILON,
  });
}
