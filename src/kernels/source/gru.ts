// One time step of a GRU. `network/layers/gru.ts` has the formulas.
//
// A row of `fromInput`, `fromState` or `gates` is three blocks: reset, update and candidate. As σ(x) = ½ + ½ tanh(x / 2),
// `gates` holds three tanh values.
import type { Argument, Builder, Location, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { GruStep } from "../kernels.js";
import type { Matrix } from "../matrix.js";
import { tanhOf } from "./functions.js";

/** The current vector in a hidden state, or in one block of a matrix of gates. Matrices of each kind have the same stride. */
type Locate = (matrix: Symbolic<Matrix>, block?: number) => Location;

export const gruCell: Kernel<"gruCell"> = (k, step, rows) => {
  const { before, after, fromInput, fromState, gates } = step;
  forEachVector(k, step, rows, (at) => {
    const [reset, update] = [0, 1].map((block) => {
      const gate = tanhOf(k, k.mul(k.add(k.load(at(fromInput, block)), k.load(at(fromState, block))), k.constant(0.5)));
      k.store(at(gates, block), gate);
      return sigmoid(k, gate);
    });
    const candidate = tanhOf(k, k.multiplyAdd(reset, k.load(at(fromState, 2)), k.load(at(fromInput, 2))));
    k.store(at(gates, 2), candidate);
    k.store(at(after), k.multiplyAdd(update, k.sub(k.load(at(before)), candidate), candidate));
  });
};

export const gruCellBackward: Kernel<"gruCellBackward"> = (k, step, gradients, rows) => {
  const { before, fromState, gates } = step;
  const oneMinus = (value: Value): Value => k.sub(k.constant(1), value);
  forEachVector(k, step, rows, (at) => {
    const [reset, update] = [0, 1].map((block) => sigmoid(k, k.load(at(gates, block))));
    const candidate = k.load(at(gates, 2));
    const ofAfter = k.load(at(gradients.after));
    k.store(at(gradients.after), k.mul(ofAfter, update));
    const replaced = k.mul(ofAfter, oneMinus(update));
    const ofUpdate = k.mul(k.mul(replaced, update), k.sub(k.load(at(before)), candidate));
    const ofCandidate = k.mul(replaced, oneMinus(k.mul(candidate, candidate)));
    const ofStateShare = k.mul(ofCandidate, reset);
    const ofReset = k.mul(k.mul(ofStateShare, oneMinus(reset)), k.load(at(fromState, 2)));
    for (const [block, value] of [ofReset, ofUpdate, ofCandidate].entries())
      k.store(at(gradients.fromInput, block), value);
    for (const [block, value] of [ofReset, ofUpdate, ofStateShare].entries())
      k.store(at(gradients.fromState, block), value);
  });
};

function sigmoid(k: Builder, tanhOfHalf: Value): Value {
  return k.multiplyAdd(tanhOfHalf, k.constant(0.5), k.constant(0.5));
}

/**
 * Visits each row's vectors from the last to the first. A block may end inside a vector, whose extra lanes then spill
 * into the start of the next block. In this order, that start is written afterwards.
 */
function forEachVector(
  k: Builder,
  { before, gates }: Symbolic<GruStep>,
  rows: Argument,
  body: (at: Locate) => void,
): void {
  const [row, blockBytes] = [k.variable(0), k.bytes(before.columns)];
  k.loop(row, k.int(rows), 1, () => {
    const end = k.roundDown(k.plus(blockBytes, 15), 16);
    const [stateEnd, gatesEnd] = [before, gates].map(({ stride }) => k.plus(k.times(k.bytes(stride), row), end));
    k.forEachVector(k.int(before.columns), (done) => {
      const back = k.plus(done, 4 * k.lanes);
      const [inState, inGates] = [k.minus(stateEnd, back), k.minus(gatesEnd, back)];
      body(({ address }, block) =>
        block === undefined
          ? { base: k.pointer(address), index: inState }
          : { base: k.plus(k.pointer(address), inGates), index: blockBytes, scale: block },
      );
    });
  });
}
