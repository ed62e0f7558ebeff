// A softmax for each discrete part of an action. Each lane is a sample, so even two choices fill a vector.
import type { Argument, Builder, Location, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { RowSelection, Softmax } from "../kernels.js";
import { expOf, logOf } from "./functions.js";
import { loadInt, shuffle } from "./rows.js";

/** Stands for log 0. It is finite, so that 0 · log 0 comes out as 0. */
const IMPOSSIBLE = -1e30;

/** Four consecutive samples, or a single one. `sample` is the first one's byte offset in an array of float32. */
class Group {
  readonly lanes: number[];

  constructor(
    private readonly k: Builder,
    readonly sample: Value,
    size: number,
  ) {
    this.lanes = [...Array(size).keys()];
  }

  /** For each lane, the address of its sample's row in a matrix whose rows are `stride` float32 values apart. */
  rowsOf(address: Argument, stride: Argument): Value[] {
    const { k } = this;
    return this.lanes.map((lane) => k.plus(k.pointer(address), k.times(k.plus(this.sample, 4 * lane), k.int(stride))));
  }

  /** For each lane, the address of the row that its sample selects in a table. */
  selectedRows({ rows }: Symbolic<RowSelection>, address: Argument, rowBytes: Value): Value[] {
    const { k } = this;
    const rowOf = (lane: number): Value =>
      loadInt(k, k.plus(k.pointer(rows.byteOffset), k.plus(this.sample, 4 * lane)));
    return this.lanes.map((lane) => k.plus(k.pointer(address), k.times(rowOf(lane), rowBytes)));
  }

  /** A vector of one number for each lane. */
  gather(shape: "f32x4" | "i32x4", [first, ...others]: readonly Value[]): Value {
    const { k } = this;
    return others.reduce(
      (vector, one, index) => k.emit(`${shape}.replace_lane ${index + 1}`, [vector, one]),
      k.emit(`${shape}.splat`, [first]),
    );
  }

  storeLane(at: Location, value: Value, lane: number): void {
    this.k.effect("f32.store", [this.k.emit(`f32x4.extract_lane ${lane}`, [value], "f32")], at);
  }

  load = (at: Location): Value => (this.lanes.length > 1 ? this.k.load(at) : this.k.splat(at));
  store = (at: Location, value: Value): void =>
    this.lanes.length > 1 ? this.k.store(at, value) : this.storeLane(at, value, 0);

  /** A sum of vectors in float64, which takes two registers for four lanes. */
  preciseSum(): { halves: Value[]; add(value: Value): void } {
    const { k } = this;
    const halves = this.lanes.filter((lane) => lane % 2 === 0).map(() => k.variable(k.constant(0)));
    const add = (value: Value): void => {
      for (const [half, sum] of halves.entries()) {
        const pair = half === 0 ? value : shuffle(k, value, value, [1, 1]);
        k.assign(sum, k.emit("f64x2.add", [sum, k.emit("f64x2.promote_low_f32x4", [pair])]));
      }
    };
    return { halves, add };
  }
}

function forEachGroup(k: Builder, size: Argument, visit: (group: Group) => void): void {
  const sample = k.variable(0);
  for (const [height] of k.target.tiles)
    k.loop(sample, k.times(k.roundDown(k.int(size), height), 4), 4 * height, () => visit(new Group(k, sample, height)));
}

/** Visits one part's categories, with their places in the probabilities and in their logarithms. */
type ForEachCategory = (visit: (probability: Location, log: Location) => void) => void;

function forEachPart(
  k: Builder,
  arrays: Symbolic<Softmax>,
  { sample }: Group,
  visit: (forEach: ForEachCategory) => void,
): void {
  const [part, probabilities, logs] = [arrays.nvec, arrays.probabilities, arrays.logProbabilities].map(
    ({ byteOffset }) => k.pointer(byteOffset),
  );
  const [first, step] = [k.variable(sample), k.bytes(arrays.capacity)];
  k.loop(part, k.plus(part, k.bytes(arrays.nvec.length)), 4, () => {
    const end = k.plus(first, k.times(loadInt(k, part), step));
    visit((visitCategory) => {
      const index = k.variable(first);
      k.loop(index, end, step, () => visitCategory({ base: probabilities, index }, { base: logs, index }));
    });
    k.assign(first, end);
  });
}

/** shifted = (logit − the largest legal logit) · inverseTemperature      log π = shifted − log Σ exp(shifted) */
export const softmax: Kernel<"softmax"> = (k, arrays, masks, selection, inverseTemperature) =>
  forEachGroup(k, selection.size, (group) => {
    const { logits, logitStep } = arrays;
    const [logitRows, maskRows] = [
      group.rowsOf(logits.address, logits.stride),
      group.selectedRows(selection, masks, k.int(logits.columns)),
    ];
    const category = k.variable(0);
    forEachPart(k, arrays, group, (forEach) => {
      const [largest, sum] = [k.variable(k.constant(-Infinity)), group.preciseSum()];
      forEach((_, log) => {
        const index = k.times(category, k.bytes(logitStep));
        const logit = group.gather(
          "f32x4",
          logitRows.map((base) => k.emit("f32.load", [], "f32", { base, index })),
        );
        k.when(k.variable(0), k.int(masks), () => {
          const legal = group.gather(
            "i32x4",
            maskRows.map((base) => k.emit("i32.load8_u", [], "i32", { base, index: category })),
          );
          k.assign(
            logit,
            k.emit("v128.bitselect", [k.constant(-Infinity), logit, k.emit("i32x4.eq", [legal, k.constant(0)])]),
          );
        });
        k.assign(largest, k.max(largest, logit));
        group.store(log, logit);
        k.increase(category, 1);
      });
      forEach((probability, log) => {
        const shifted = k.max(
          k.mul(k.sub(group.load(log), largest), k.float(inverseTemperature)),
          k.constant(IMPOSSIBLE),
        );
        const exp = expOf(k, shifted);
        group.store(log, shifted);
        group.store(probability, exp);
        sum.add(exp);
      });
      const total = sum.halves
        .map((half) => k.emit("f32x4.demote_f64x2_zero", [half]))
        .reduce((lower, upper) => shuffle(k, lower, upper, [0, 2]));
      const [inverse, logTotal] = [k.div(k.constant(1), total), logOf(k, total)];
      forEach((probability, log) => {
        group.store(probability, k.mul(group.load(probability), inverse));
        group.store(log, k.sub(group.load(log), logTotal));
      });
    });
  });

/**
 * An illegal choice has π = 0, and so no gradient.
 *
 *   ∂ log π(a) / ∂ logit[c] = [c = a] − π[c]      ∂ entropy / ∂ logit[c] = −π[c] · (log π[c] + entropy)
 */
export const softmaxBackward: Kernel<"softmaxBackward"> = (k, arrays, gradient, objective) => {
  const { actions, weights, entropyWeight } = objective;
  const entropies = k.emit("f64.const 0", [], "f64");
  forEachGroup(k, objective.size, (group) => {
    const weight = group.load({ base: k.pointer(weights.byteOffset), index: group.sample });
    const gradientRows = group.rowsOf(gradient.address, gradient.stride);
    const actionRows = group.selectedRows(objective, actions.address, k.times(k.int(actions.stride), 8));
    const [logitOffset, actionOffset] = [k.variable(0), k.variable(0)];
    forEachPart(k, arrays, group, (forEach) => {
      const chosen = actionRows.map((base) => k.emit("f64.load", [], "f64", { base, index: actionOffset }));
      const action = group.gather(
        "f32x4",
        chosen.map((one) => k.emit("f32.demote_f64", [one], "f32")),
      );
      const [entropy, choice] = [k.variable(k.constant(0)), k.variable(k.constant(0))];
      forEach((probability, log) => k.assign(entropy, k.sub(entropy, k.mul(group.load(probability), group.load(log)))));
      forEach((probability, log) => {
        const factor = k.add(weight, k.mul(k.float(entropyWeight), k.add(group.load(log), entropy)));
        const ifChosen = k.emit("v128.and", [weight, k.emit("f32x4.eq", [choice, action])]);
        const slope = k.sub(ifChosen, k.mul(group.load(probability), factor));
        for (const lane of group.lanes) group.storeLane({ base: gradientRows[lane], index: logitOffset }, slope, lane);
        k.assign(choice, k.add(choice, k.constant(1)));
        k.increase(logitOffset, k.bytes(arrays.logitStep));
      });
      for (const lane of group.lanes) {
        const one = k.emit("f64.promote_f32", [k.emit(`f32x4.extract_lane ${lane}`, [entropy], "f32")], "f64");
        k.assign(entropies, k.emit("f64.add", [entropies, one], "f64"));
      }
      k.increase(actionOffset, 8);
    });
  });
  return entropies;
};
