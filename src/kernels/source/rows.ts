// Kernels that move rows about.
import type { Argument, Builder, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { Matrix } from "../matrix.js";

/** The 32-bit integer at an address. */
export function loadInt(k: Builder, base: Value): Value {
  return k.emit("i32.load", [], "i32", { base });
}

/** Picks two 64-bit halves, or four 32-bit lanes, from those of `a` followed by those of `b`. */
export function shuffle(k: Builder, a: Value, b: Value, picks: readonly number[]): Value {
  const size = 16 / picks.length;
  const bytes = picks.flatMap((pick) => Array.from({ length: size }, (_, byte) => pick * size + byte));
  return k.emit(`i8x16.shuffle ${bytes.join(" ")}`, [a, b]);
}

/** The arithmetic is float64, so that a small signal on a large offset survives. Only the result is rounded to float32. */
export const normalize: Kernel<"normalize"> = (
  k,
  output,
  observations,
  first,
  { rows, size },
  { mean, scale, limit },
) => {
  const [source, means, scales] = [observations.address, mean.byteOffset, scale.byteOffset].map((address) =>
    k.plus(k.pointer(address), k.times(k.int(first), 8)),
  );
  const high = k.float(limit);
  const low = k.emit("f32x4.neg", [high]);
  const [entry, to] = [k.pointer(rows.byteOffset), k.pointer(output.address)];
  k.loop(entry, k.plus(entry, k.bytes(size)), 4, () => {
    const from = k.plus(source, k.times(loadInt(k, entry), k.times(k.int(observations.stride), 8)));
    k.forEachVector(k.int(output.columns), (index) => {
      const [lower, upper] = [0, 16].map((offset) => {
        const [value, centre, factor] = [from, means, scales].map((base) => k.load({ base, index, scale: 2, offset }));
        return k.emit("f32x4.demote_f64x2_zero", [k.emit("f64x2.mul", [k.emit("f64x2.sub", [value, centre]), factor])]);
      });
      k.store({ base: to, index }, k.clamp(shuffle(k, lower, upper, [0, 2]), low, high));
    });
    k.increase(to, k.bytes(output.stride));
  });
};

export const embeddingBag: Kernel<"embeddingBag"> = (k, output, table, indices, rows) =>
  addRows(k, output, table, indices, rows, "matrix");

export const embeddingBagBackward: Kernel<"embeddingBagBackward"> = (k, gradient, table, indices, rows) =>
  addRows(k, gradient, table, indices, rows, "table");

/** Adds each row of `matrix` to each row of `table` that `indices` lists for it, and stores the sum in one of the two. */
function addRows(
  k: Builder,
  matrix: Symbolic<Matrix>,
  table: Symbolic<Matrix>,
  indices: Symbolic<Matrix>,
  rows: Argument,
  into: "matrix" | "table",
): void {
  const [own, entry, stride] = [k.pointer(matrix.address), k.pointer(indices.address), k.bytes(table.stride)];
  k.loop(own, k.plus(own, k.times(stride, k.int(rows))), stride, () => {
    k.loop(entry, k.plus(entry, k.bytes(indices.columns)), 4, () => {
      const listed = k.plus(k.pointer(table.address), k.times(stride, loadInt(k, entry)));
      k.forEachVector(k.int(table.columns), (index) => {
        const sum = k.add(k.load({ base: own, index }), k.load({ base: listed, index }));
        k.store({ base: into === "table" ? listed : own, index }, sum);
      });
    });
  });
}

/** In squares of four. Both matrices are padded to whole squares. */
export const transpose: Kernel<"transpose"> = (k, to, from) => {
  const [toStride, fromStride, row] = [k.bytes(to.stride), k.bytes(from.stride), k.variable(0)];
  k.loop(row, k.int(to.columns), 4, () => {
    const source = k.plus(k.pointer(from.address), k.times(row, fromStride));
    const target = k.plus(k.pointer(to.address), k.times(row, 4));
    k.loop(source, k.plus(source, k.bytes(from.columns)), 16, () => {
      const [a, b, c, d] = [0, 1, 2, 3].map((scale) => k.load({ base: source, index: fromStride, scale }));
      for (const picks of [
        [0, 4, 1, 5],
        [2, 6, 3, 7],
      ]) {
        const [upper, lower] = [shuffle(k, a, b, picks), shuffle(k, c, d, picks)];
        for (const halves of [
          [0, 2],
          [1, 3],
        ]) {
          k.store({ base: target }, shuffle(k, upper, lower, halves));
          k.increase(target, toStride);
        }
      }
    });
  });
};
