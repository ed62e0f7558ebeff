// A softmax for each discrete part of an action. These kernels work on one number at a time, which they keep in every
// lane of a vector.
import type { Builder, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { Softmax } from "../kernels.js";
import { applyInPlace, expOf, logOf } from "./functions.js";
import { loadInt } from "./rows.js";

/** Stands for log 0. It is finite, so that 0 · log 0 comes out as 0. */
const IMPOSSIBLE = -1e30;

function storeOne(k: Builder, base: Value, index: Value | undefined, value: Value): void {
  k.effect("i32.store", [k.emit("i32x4.extract_lane 0", [value], "i32")], { base, index });
}

/** Visits the categories of one part, with each one's byte offset in the arrays of probabilities. */
type ForEachCategory = (visit: (index: Value) => void) => void;

/** Visits the parts of one sample. `first` is the offset of the sample's first category, and moves on to the next sample's. */
function forEachPart(
  k: Builder,
  { nvec }: Symbolic<Softmax>,
  first: Value,
  visit: (forEachCategory: ForEachCategory) => void,
): void {
  const part = k.pointer(nvec.byteOffset);
  k.loop(part, k.plus(part, k.bytes(nvec.length)), 4, () => {
    const bytes = k.times(loadInt(k, part), 4);
    visit((visitCategory) => {
      const index = k.variable(first);
      k.loop(index, k.plus(first, bytes), 4, () => visitCategory(index));
    });
    k.increase(first, bytes);
  });
}

/** shifted = (logit − the largest legal logit) · inverseTemperature      log π = shifted − log Σ exp(shifted) */
export const softmax: Kernel<"softmax"> = (k, arrays, masks, { rows, size }, inverseTemperature) => {
  const { logits, logitStep } = arrays;
  const [probabilities, logs] = [
    k.pointer(arrays.probabilities.byteOffset),
    k.pointer(arrays.logProbabilities.byteOffset),
  ];
  const [sample, end] = [k.variable(0), k.variable(0)];
  k.loop(sample, k.bytes(size), 4, () => {
    const logit = k.plus(k.pointer(logits.address), k.times(sample, k.int(logits.stride)));
    const mask = k.plus(
      k.pointer(masks),
      k.times(loadInt(k, k.plus(k.pointer(rows.byteOffset), sample)), k.int(logits.columns)),
    );
    forEachPart(k, arrays, end, (forEachCategory) => {
      const largest = k.emit("copy", [k.constant(-Infinity)]);
      forEachCategory((index) => {
        const value = k.splat({ base: logit });
        k.when(k.variable(0), k.int(masks), () => {
          k.when(k.emit("i32.load8_u", [], "i32", { base: mask }), 1, () => k.assign(value, k.constant(-Infinity)));
        });
        k.assign(largest, k.max(largest, value));
        storeOne(k, logs, index, value);
        k.increase(logit, k.bytes(logitStep));
        k.increase(mask, 1);
      });
      forEachCategory((index) => {
        const shifted = k.mul(k.sub(k.splat({ base: logs, index }), largest), k.float(inverseTemperature));
        const finite = k.max(shifted, k.constant(IMPOSSIBLE));
        for (const base of [logs, probabilities]) storeOne(k, base, index, finite);
      });
    });
  });
  applyInPlace(k, probabilities, k.times(k.int(size), k.int(logits.columns)), expOf);

  /** Visits every part of every sample, with the address of its sum. */
  const forEachSum = (visit: (forEachCategory: ForEachCategory, sum: Value) => void): void => {
    const [first, sum] = [k.variable(0), k.pointer(arrays.sums.byteOffset)];
    k.loop(first, end, 0, () =>
      forEachPart(k, arrays, first, (forEachCategory) => {
        visit(forEachCategory, sum);
        k.increase(sum, 4);
      }),
    );
  };
  forEachSum((forEachCategory, sum) => {
    // The sum is float64, so that many small probabilities are not lost.
    const precise = k.emit("copy", [k.constant(0)]);
    forEachCategory((index) =>
      k.assign(
        precise,
        k.emit("f64x2.add", [precise, k.emit("f64x2.promote_low_f32x4", [k.splat({ base: probabilities, index })])]),
      ),
    );
    const total = k.emit("f32x4.demote_f64x2_zero", [precise]);
    const inverse = k.div(k.constant(1), total);
    forEachCategory((index) =>
      storeOne(k, probabilities, index, k.mul(k.splat({ base: probabilities, index }), inverse)),
    );
    storeOne(k, sum, undefined, total);
  });
  applyInPlace(k, k.pointer(arrays.sums.byteOffset), k.times(k.int(size), k.int(arrays.nvec.length)), logOf);
  forEachSum((forEachCategory, sum) =>
    forEachCategory((index) => storeOne(k, logs, index, k.sub(k.splat({ base: logs, index }), k.splat({ base: sum })))),
  );
};

/**
 * An illegal choice has π = 0, and so no gradient.
 *
 *   ∂ log π(a) / ∂ logit[c] = [c = a] − π[c]      ∂ entropy / ∂ logit[c] = −π[c] · (log π[c] + entropy)
 */
export const softmaxBackward: Kernel<"softmaxBackward"> = (
  k,
  arrays,
  gradient,
  { actions, rows, size, weights, entropyWeight },
) => {
  const [probabilities, logs] = [
    k.pointer(arrays.probabilities.byteOffset),
    k.pointer(arrays.logProbabilities.byteOffset),
  ];
  const [sample, first, step] = [k.variable(0), k.variable(0), k.bytes(arrays.logitStep)];
  const entropies = k.emit("copy", [k.constant(0)]);
  k.loop(sample, k.bytes(size), 4, () => {
    const weight = k.splat({ base: k.pointer(weights.byteOffset), index: sample });
    const row = loadInt(k, k.plus(k.pointer(rows.byteOffset), sample));
    const action = k.plus(k.pointer(actions.address), k.times(row, k.times(k.int(actions.stride), 8)));
    const to = k.plus(k.pointer(gradient.address), k.times(sample, k.int(gradient.stride)));
    forEachPart(k, arrays, first, (forEachCategory) => {
      const choice = k.emit("i32.trunc_f64_s", [k.emit("f64.load", [], "f64", { base: action })], "i32");
      const chosen = k.plus(to, k.times(choice, step));
      const entropy = k.emit("copy", [k.constant(0)]);
      forEachCategory((index) =>
        k.assign(
          entropy,
          k.sub(entropy, k.mul(k.splat({ base: probabilities, index }), k.splat({ base: logs, index }))),
        ),
      );
      forEachCategory((index) => {
        const factor = k.add(weight, k.mul(k.float(entropyWeight), k.add(k.splat({ base: logs, index }), entropy)));
        storeOne(k, to, undefined, k.mul(k.emit("f32x4.neg", [k.splat({ base: probabilities, index })]), factor));
        k.increase(to, step);
      });
      storeOne(k, chosen, undefined, k.add(k.splat({ base: chosen }), weight));
      k.assign(entropies, k.emit("f64x2.add", [entropies, k.emit("f64x2.promote_low_f32x4", [entropy])]));
      k.increase(action, 8);
    });
  });
  return k.emit("f64x2.extract_lane 0", [entropies], "f64");
};
