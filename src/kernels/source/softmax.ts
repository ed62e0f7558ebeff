// A softmax for each discrete part of an action. A single number is kept in every lane of a vector.
import type { Builder, Location, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { Softmax } from "../kernels.js";
import { expOf, logOf } from "./functions.js";
import { loadInt } from "./rows.js";

/** Stands for log 0. It is finite, so that 0 · log 0 comes out as 0. */
const IMPOSSIBLE = -1e30;

function storeOne(k: Builder, at: Location, value: Value): void {
  k.effect("i32.store", [k.emit("i32x4.extract_lane 0", [value], "i32")], at);
}

/** sum += the first lane of `value`, in float64. */
function addPrecisely(k: Builder, sum: Value, value: Value): void {
  k.assign(sum, k.emit("f64x2.add", [sum, k.emit("f64x2.promote_low_f32x4", [value])]));
}

/** Visits one part's categories, `step` at a time, with their places in the probabilities and in their logarithms. */
type ForEachCategory = (step: 1 | 4, visit: (probability: Location, log: Location) => void) => void;

/** Visits the parts of one sample. `first` is the byte offset of its first category, and moves on to the next sample's. */
function forEachPart(
  k: Builder,
  arrays: Symbolic<Softmax>,
  first: Value,
  visit: (forEach: ForEachCategory) => void,
): void {
  const [part, probabilities, logs] = [arrays.nvec, arrays.probabilities, arrays.logProbabilities].map(
    ({ byteOffset }) => k.pointer(byteOffset),
  );
  k.loop(part, k.plus(part, k.bytes(arrays.nvec.length)), 4, () => {
    const end = k.plus(first, k.times(loadInt(k, part), 4));
    visit((step, visitCategory) => {
      const index = k.variable(first);
      k.loop(index, end, 4 * step, () => visitCategory({ base: probabilities, index }, { base: logs, index }));
    });
    k.assign(first, end);
  });
}

/**
 *   shifted = (logit − the largest legal logit) · inverseTemperature      log π = shifted − log Σ exp(shifted)
 *
 * A part's last vector may spill into the next part, which is written afterwards.
 */
export const softmax: Kernel<"softmax"> = (k, arrays, masks, { rows, size }, inverseTemperature) => {
  const { logits, logitStep } = arrays;
  const [sample, first] = [k.variable(0), k.variable(0)];
  k.loop(sample, k.bytes(size), 4, () => {
    const logit = k.plus(k.pointer(logits.address), k.times(sample, k.int(logits.stride)));
    const mask = k.plus(
      k.pointer(masks),
      k.times(loadInt(k, k.plus(k.pointer(rows.byteOffset), sample)), k.int(logits.columns)),
    );
    forEachPart(k, arrays, first, (forEach) => {
      const [largest, sum] = [k.variable(k.constant(-Infinity)), k.variable(k.constant(0))];
      forEach(1, (_, log) => {
        const value = k.splat({ base: logit });
        k.when(k.variable(0), k.int(masks), () => {
          k.when(k.emit("i32.load8_u", [], "i32", { base: mask }), 1, () => k.assign(value, k.constant(-Infinity)));
        });
        k.assign(largest, k.max(largest, value));
        storeOne(k, log, value);
        k.increase(logit, k.bytes(logitStep));
        k.increase(mask, 1);
      });
      forEach(4, (probability, log) => {
        const shifted = k.max(k.mul(k.sub(k.load(log), largest), k.float(inverseTemperature)), k.constant(IMPOSSIBLE));
        k.store(log, shifted);
        k.store(probability, expOf(k, shifted));
      });
      forEach(1, (probability) => addPrecisely(k, sum, k.splat(probability)));
      const total = k.emit("f32x4.splat", [
        k.emit("f32.demote_f64", [k.emit("f64x2.extract_lane 0", [sum], "f64")], "f32"),
      ]);
      const [inverse, logTotal] = [k.div(k.constant(1), total), logOf(k, total)];
      forEach(4, (probability, log) => {
        k.store(probability, k.mul(k.load(probability), inverse));
        k.store(log, k.sub(k.load(log), logTotal));
      });
    });
  });
};

/**
 * An illegal choice has π = 0, and so no gradient.
 *
 *   ∂ log π(a) / ∂ logit[c] = [c = a] − π[c]      ∂ entropy / ∂ logit[c] = −π[c] · (log π[c] + entropy)
 */
export const softmaxBackward: Kernel<"softmaxBackward"> = (k, arrays, gradient, objective) => {
  const { actions, rows, size, weights, entropyWeight } = objective;
  const [sample, first, step] = [k.variable(0), k.variable(0), k.bytes(arrays.logitStep)];
  const entropies = k.variable(k.constant(0));
  k.loop(sample, k.bytes(size), 4, () => {
    const weight = k.splat({ base: k.pointer(weights.byteOffset), index: sample });
    const row = loadInt(k, k.plus(k.pointer(rows.byteOffset), sample));
    const action = k.plus(k.pointer(actions.address), k.times(row, k.times(k.int(actions.stride), 8)));
    const to = k.plus(k.pointer(gradient.address), k.times(sample, k.int(gradient.stride)));
    forEachPart(k, arrays, first, (forEach) => {
      const choice = k.emit("i32.trunc_f64_s", [k.emit("f64.load", [], "f64", { base: action })], "i32");
      const chosen = { base: k.plus(to, k.times(choice, step)) };
      const entropy = k.variable(k.constant(0));
      forEach(1, (probability, log) => k.assign(entropy, k.sub(entropy, k.mul(k.splat(probability), k.splat(log)))));
      forEach(1, (probability, log) => {
        const factor = k.add(weight, k.mul(k.float(entropyWeight), k.add(k.splat(log), entropy)));
        storeOne(k, { base: to }, k.mul(k.emit("f32x4.neg", [k.splat(probability)]), factor));
        k.increase(to, step);
      });
      storeOne(k, chosen, k.add(k.splat(chosen), weight));
      addPrecisely(k, entropies, entropy);
      k.increase(action, 8);
    });
  });
  return k.emit("f64x2.extract_lane 0", [entropies], "f64");
};
