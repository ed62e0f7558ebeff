// Matrix products. Every element is summed in order of depth, whichever tile it falls in. A row's result therefore does
// not depend on how many rows are multiplied with it, and an update sees exactly the policy that acted.
import type { Argument, Builder, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { Matrix } from "../matrix.js";

/** product = start + left · right, where left is `rows` × `depth`. */
interface Product extends Record<"product" | "start" | "left" | "right", Symbolic<Matrix>> {
  readonly rows: Argument;
  readonly depth: Argument;
  /** Whether `left` is stored as its transpose. */
  readonly transposed: boolean;
}

const range = (count: number): number[] => [...Array(count).keys()];

export const gemm: Kernel<"gemm"> = (k, product, left, right, rows, start) =>
  multiply(k, { product, start, left, right, rows, depth: left.columns, transposed: false });

export const gemmTransposed: Kernel<"gemmTransposed"> = (k, product, left, right, rows) =>
  multiply(k, { product, start: product, left, right, rows: left.columns, depth: rows, transposed: true });

/** Covers the product with the largest tiles that fit. It goes down a strip of columns at a time, so `right`'s strip stays in the cache. */
function multiply(k: Builder, operands: Product): void {
  const { lanes, tiles } = k.target;
  for (const [index, [height, widths]] of tiles.entries()) {
    const rowsOfTallerTiles = (): Value =>
      index > 0 ? k.roundDown(k.int(operands.rows), tiles[index - 1][0]) : k.variable(0);
    const column = k.variable(0);
    const narrowVectors = [8, 4].filter((narrow) => narrow < lanes).map((narrow) => [narrow, 1]);
    k.when(rowsOfTallerTiles(), k.roundDown(k.int(operands.rows), height), () => {
      for (const [vectorLanes, width] of [...widths.map((width) => [lanes, width]), ...narrowVectors]) {
        k.strips(column, k.int(operands.product.columns), vectorLanes * width, () => {
          const row = rowsOfTallerTiles();
          k.loop(row, k.roundDown(k.int(operands.rows), height), height, () =>
            k.withLanes(vectorLanes, () => tile(k, operands, row, column, height, width)),
          );
        });
      }
    });
  }
}

/** Computes `height` rows by `width` vectors of the product in registers. `column` is in bytes. */
function tile(k: Builder, operands: Product, row: Value, column: Value, height: number, width: number): void {
  const { product, start, left, right, depth, transposed } = operands;
  const vectorBytes = 4 * k.lanes;
  const forEachCell = (matrix: Symbolic<Matrix>, visit: (sum: number, base: Value, offset: number) => void): void => {
    const stride = k.bytes(matrix.stride);
    const base = k.plus(k.plus(k.times(row, stride), column), k.pointer(matrix.address));
    for (const down of range(height)) {
      if (down > 0) k.increase(base, stride);
      for (const across of range(width)) visit(down * width + across, base, across * vectorBytes);
    }
  };
  const sums: Value[] = [];
  forEachCell(start, (_, base, offset) => sums.push(k.load({ base, offset })));

  // An address can add 0, 1 or 2 strides to a pointer, so a pointer serves three rows of `left`.
  const stride = k.bytes(left.stride);
  const pointers = [k.plus(k.times(row, transposed ? 4 : stride), k.pointer(left.address))];
  while (!transposed && 3 * pointers.length < height)
    pointers.push(k.plus(k.times(stride, 3), pointers[pointers.length - 1]));
  const [from, rightStride] = [k.plus(k.pointer(right.address), column), k.bytes(right.stride)];
  k.loop(from, k.plus(k.times(k.int(depth), rightStride), from), rightStride, () => {
    const vectors: Value[] = [];
    for (const down of range(height)) {
      const factor = k.splat(
        transposed
          ? { base: pointers[0], offset: 4 * down }
          : { base: pointers[Math.floor(down / 3)], index: stride, scale: down % 3 },
      );
      for (const across of range(width)) {
        vectors[across] ??= k.load({ base: from, offset: across * vectorBytes });
        k.accumulate(sums[down * width + across], factor, vectors[across]);
      }
    }
    for (const pointer of pointers) k.increase(pointer, transposed ? stride : 4);
  });
  forEachCell(product, (sum, base, offset) => k.store({ base, offset }, sums[sum]));
}
