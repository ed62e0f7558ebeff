// Kernels that treat each column of a matrix apart: scaling, pooling over rows, and their gradients.
import type { Argument, Builder, Location, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { GradientTarget } from "../kernels.js";
import type { Matrix } from "../matrix.js";
import { switchOn } from "./functions.js";

/** The place of the current row and vector in a matrix. */
type Locate = (matrix: Symbolic<Matrix>) => Location;

function forEachRow(k: Builder, rows: Argument, visit: (row: Value) => void): void {
  const row = k.variable(0);
  k.loop(row, k.int(rows), 1, () => visit(row));
}

function rowOf(k: Builder, { address, stride }: Symbolic<Matrix>, row: Value): Value {
  return k.plus(k.times(k.bytes(stride), row), k.pointer(address));
}

/** Visits each vector of each row. The matrices' rows are located once, before the inner loop. */
function forEachElement(k: Builder, rows: Argument, matrices: Symbolic<Matrix>[], visit: (at: Locate) => void): void {
  forEachRow(k, rows, (row) => {
    const bases = matrices.map((matrix) => rowOf(k, matrix, row));
    k.forEachVector(k.int(matrices[0].columns), (index) =>
      visit((matrix) => ({ base: bases[matrices.indexOf(matrix)], index })),
    );
  });
}

function storeGradient(k: Builder, target: Symbolic<GradientTarget>, at: Locate, result: Value): void {
  const sum = k.add(k.load(at(target.start)), result);
  switchOn(k, target.activation, ({ chain }) => k.assign(sum, chain(k, sum, k.load(at(target.outputs)))));
  k.store(at(target.gradient), sum);
}

export const scaleRows: Kernel<"scaleRows"> = (k, output, input, rows, scale) =>
  forEachElement(k, rows, [input, output], (at) => k.store(at(output), k.mul(k.load(at(input)), k.float(scale))));

export const scaleRowsBackward: Kernel<"scaleRowsBackward"> = (k, given, from, rows, scale) => {
  const { gradient, start, outputs, activation } = given;
  forEachElement(k, rows, [gradient, start, outputs, from], (at) =>
    storeGradient(k, { gradient, start, outputs, activation }, at, k.mul(k.load(at(from)), k.float(scale))),
  );
};

export const pool: Kernel<"pool"> = (k, { address, count, share }, items) =>
  k.forEachVector(k.int(items.columns), (index) => {
    const [largest, sum] = [k.variable(k.constant(0)), k.variable(k.constant(0))];
    forEachRow(k, count, (row) => {
      const item = k.load({ base: rowOf(k, items, row), index });
      k.assign(largest, k.max(largest, item));
      k.assign(sum, k.add(sum, item));
    });
    k.store({ base: k.pointer(address), index }, largest);
    k.store({ base: k.plus(k.pointer(address), k.bytes(items.columns)), index }, k.mul(sum, k.float(share)));
  });

export const poolBackward: Kernel<"poolBackward"> = (k, target, { address, count, share }, pooledGradient) => {
  const { columns } = target.outputs;
  k.forEachVector(k.int(columns), (index) => {
    const largest = k.load({ base: k.pointer(address), index });
    const unclaimed = k.load({ base: k.pointer(pooledGradient), index });
    const ofMean = k.mul(k.load({ base: k.plus(k.pointer(pooledGradient), k.bytes(columns)), index }), k.float(share));
    forEachRow(k, count, (row) => {
      const at: Locate = (matrix) => ({ base: rowOf(k, matrix, row), index });
      const ofMaximum = k.unlessLess(k.load(at(target.outputs)), largest, unclaimed);
      k.assign(unclaimed, k.sub(unclaimed, ofMaximum));
      storeGradient(k, target, at, k.add(ofMaximum, ofMean));
    });
  });
};

export const normalizeBytes: Kernel<"normalizeBytes"> = (k, output, bytes, rows, means, scales, limit) => {
  const tables = [k.pointer(means), k.pointer(scales)];
  forEachRow(k, rows, (row) => {
    const [to, from] = [rowOf(k, output, row), k.plus(k.times(k.int(bytes.stride), row), k.pointer(bytes.address))];
    k.forEachVector(k.int(output.columns), (index) => {
      const [mean, scale] = tables.map((base) => k.load({ base, index }));
      const value = k.mul(k.sub(k.loadBytes({ base: from }), mean), scale);
      k.store({ base: to, index }, k.clamp(value, k.sub(k.constant(0), k.float(limit)), k.float(limit)));
      k.increase(from, k.lanes);
    });
  });
};
