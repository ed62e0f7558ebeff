// Kernels over a whole vector of parameters, whose length is a multiple of four.
import type { Value } from "../codegen/builder.js";
import type { Kernel } from "../codegen/kernel.js";

// Averages that decay for ever would reach the denormal range, where arithmetic is many times slower.
const MEAN_FLOOR = 1e-25;
const SQUARE_FLOOR = 1e-30;

export const clear: Kernel<"clear"> = (k, address, count) => {
  const base = k.pointer(address);
  k.forEachVector(k.int(count), (index) => k.store({ base, index }, k.constant(0)));
};

export const axpy: Kernel<"axpy"> = (k, y, x, count, a) => {
  const [base, from] = [k.pointer(y), k.pointer(x)];
  k.forEachVector(k.int(count), (index) =>
    k.store({ base, index }, k.multiplyAdd(k.float(a), k.load({ base: from, index }), k.load({ base, index }))),
  );
};

/** Σ value², in float64, since the squares of a large gradient would overflow float32. */
export const sumOfSquares: Kernel<"sumOfSquares"> = (k, address, count) => {
  const base = k.pointer(address);
  const sums = [0, 1].map(() => k.variable(k.constant(0)));
  k.forEachVector(k.int(count), (index) => {
    for (const [half, sum] of sums.entries()) {
      const pair = k.emit("f64x2.promote_low_f32x4", [
        k.emit("v128.load64_zero", [], "v128", { base, index, offset: 8 * half }),
      ]);
      k.assign(sum, k.emit("f64x2.add", [sum, k.emit("f64x2.mul", [pair, pair])]));
    }
  });
  const pair = k.emit("f64x2.add", sums);
  return k.emit(
    "f64.add",
    [0, 1].map((lane) => k.emit(`f64x2.extract_lane ${lane}`, [pair], "f64")),
    "f64",
  );
};

/**
 * One ascending step of Adam along the gradient g. The caller folds the gradient's scale into the two weights, and the
 * bias corrections into `rate` and `epsilon`.
 *
 *   mean   = meanDecay · mean + gradientWeight · g
 *   added  = (sqrtSquareWeight · g)²
 *   square = max(squareDecay · square + added, minSquareFactor · added)
 *   parameter += rate · mean / (√square + epsilon)
 */
export const adam: Kernel<"adam"> = (k, parameters, gradient, moments, step) => {
  const [weights, gradients, means, squares] = [parameters, gradient, moments.means, moments.squares].map(
    ({ byteOffset }) => k.pointer(byteOffset),
  );
  k.forEachVector(k.int(parameters.length), (index) => {
    const load = (base: Value): Value => k.load({ base, index });
    const g = load(gradients);
    const rawMean = k.multiplyAdd(k.float(step.meanDecay), load(means), k.mul(k.float(step.gradientWeight), g));
    const mean = k.ifLess(k.constant(MEAN_FLOOR), k.max(rawMean, k.mul(rawMean, k.constant(-1))), rawMean);
    const root = k.mul(k.float(step.sqrtSquareWeight), g);
    const added = k.mul(root, root);
    const least = k.multiplyAdd(k.float(step.minSquareFactor), added, k.constant(SQUARE_FLOOR));
    const square = k.max(k.multiplyAdd(k.float(step.squareDecay), load(squares), added), least);
    const direction = k.div(mean, k.add(k.emit("f32x4.sqrt", [square]), k.float(step.epsilon)));
    k.store({ base: means, index }, mean);
    k.store({ base: squares, index }, square);
    k.store({ base: weights, index }, k.multiplyAdd(k.float(step.rate), direction, load(weights)));
  });
};
