// Matrix products. Every element is summed in order of depth, whichever tile it falls in. A row's result therefore does
// not depend on how many rows are multiplied with it, and an update sees exactly the policy that acted.
import type { Argument, Builder, Location, Value } from "../codegen/builder.js";
import type { Kernel, Symbolic } from "../codegen/kernel.js";
import type { GradientTarget, Terms } from "../kernels.js";
import type { Matrix } from "../matrix.js";
import { ACTIVATIONS, switchOn } from "./functions.js";

/** product = start + left · right, where `left` is `rows` × `depth`. */
interface Product extends Record<"product" | "start" | "left" | "right", Symbolic<Matrix>> {
  readonly rows: Argument;
  readonly depth: Argument;
  /** Whether `left` is stored as its transpose. */
  readonly transposed?: boolean;
  /** If present, the product is a sum of several, each with its own `left` and `right`. */
  readonly terms?: Symbolic<Terms>;
  /** Changes a tile's sums before they are stored. */
  readonly epilogue?: (tile: Tile) => void;
}

const range = (count: number): number[] => [...Array(count).keys()];

export const gemm: Kernel<"gemm"> = (k, product, left, right, rows, start, activation) => {
  const operands = { product, start, left, right, rows, depth: left.columns };
  const { fuse } = k.target;
  const epilogue = ({ sums }: Tile): void =>
    switchOn(k, activation, ({ apply }) => {
      for (const sum of sums) k.assign(sum, apply(k, sum));
    });
  multiply(k, fuse ? { ...operands, epilogue } : operands);
  if (fuse) return;
  const base = k.pointer(product.address);
  switchOn(k, activation, ({ apply }) =>
    k.forEachVector(k.times(k.int(rows), k.int(product.stride)), (index) =>
      k.store({ base, index }, apply(k, k.load({ base, index }))),
    ),
  );
};

/** A convolution is one of these for each cell of its output, with no im2col (Georganas and others, 2020). */
export const brgemm: Kernel<"brgemm"> = (k, product, left, right, rows, start, terms) => {
  const epilogue = ({ sums }: Tile): void => {
    for (const sum of sums) k.assign(sum, ACTIVATIONS.relu.apply(k, sum));
  };
  multiply(k, { product, start, left, right, rows, depth: left.columns, terms, epilogue });
};

export const gemmBackward: Kernel<"gemmBackward"> = (k, target, left, right, rows) =>
  multiply(k, { ...resultTo(k, target), left, right, rows, depth: left.columns });

export const brgemmBackward: Kernel<"brgemmBackward"> = (k, target, left, right, rows, terms) =>
  multiply(k, { ...resultTo(k, target), left, right, rows, depth: left.columns, terms });

export const gemmTransposed: Kernel<"gemmTransposed"> = (k, product, left, right, rows) =>
  multiply(k, { product, start: product, left, right, rows: left.columns, depth: rows, transposed: true });

export const brgemmTransposed: Kernel<"brgemmTransposed"> = (k, product, left, right, rows, terms) =>
  multiply(k, { product, start: product, left, right, rows: left.columns, depth: rows, transposed: true, terms });

function resultTo(
  k: Builder,
  { gradient, start, outputs, activation }: Symbolic<GradientTarget>,
): Pick<Product, "product" | "start" | "epilogue"> {
  const epilogue = (tile: Tile): void =>
    switchOn(k, activation, ({ chain }) =>
      tile.forEachSum(outputs, (sum, at) => k.assign(sum, chain(k, sum, k.load(at)))),
    );
  return { product: gradient, start, epilogue };
}

/**
 * Covers the product with the largest tiles that fit. It goes down one strip of columns at a time, so that the same strip
 * of `right` stays in the cache.
 */
function multiply(k: Builder, operands: Product): void {
  const { lanes, tiles } = k.target;
  const narrowVectors = [8, 4].filter((narrow) => narrow < lanes).map((narrow) => [narrow, 1]);
  for (const [index, [height, widths]] of tiles.entries()) {
    const firstRow = (): Value => (index > 0 ? k.roundDown(k.int(operands.rows), tiles[index - 1][0]) : k.variable(0));
    const endRow = (): Value => k.roundDown(k.int(operands.rows), height);
    const column = k.variable(0);
    k.when(firstRow(), endRow(), () => {
      for (const [vectorLanes, width] of [...widths.map((width) => [lanes, width]), ...narrowVectors]) {
        k.strips(column, k.int(operands.product.columns), vectorLanes * width, () => {
          const row = firstRow();
          k.loop(row, endRow(), height, () =>
            k.withLanes(vectorLanes, () => new Tile(k, row, column, height, width).compute(operands)),
          );
        });
      }
    });
  }
}

/** `height` rows by `width` vectors of a product, held in registers. `column` is in bytes. */
class Tile {
  /** Row by row. */
  readonly sums: Value[] = [];

  constructor(
    private readonly k: Builder,
    private readonly row: Value,
    private readonly column: Value,
    private readonly height: number,
    private readonly width: number,
  ) {}

  compute(operands: Product): void {
    const { k, sums } = this;
    const { product, start, terms, epilogue } = operands;
    this.forEachSum(start, (_, at) => sums.push(k.load(at)));
    if (terms) {
      const term = k.variable(0);
      const shift = (step: Argument) => (address: Value) => k.plus(k.times(k.bytes(step), term), address);
      k.loop(term, k.int(terms.count), 1, () =>
        this.accumulate(operands, shift(terms.leftStep), shift(terms.rightStep)),
      );
    } else this.accumulate(operands);
    epilogue?.(this);
    this.forEachSum(product, (sum, at) => k.store(at, sum));
  }

  /** Visits each sum, with the same place in `matrix`. */
  forEachSum(matrix: Symbolic<Matrix>, visit: (sum: Value, at: Location) => void): void {
    const { k, width } = this;
    const stride = k.bytes(matrix.stride);
    const base = k.plus(k.plus(k.times(this.row, stride), this.column), k.pointer(matrix.address));
    for (const down of range(this.height)) {
      if (down > 0) k.increase(base, stride);
      for (const across of range(width))
        visit(this.sums[down * width + across], { base, offset: 4 * k.lanes * across });
    }
  }

  /** The two functions move an address to the current term's matrix. */
  private accumulate(
    { left, right, depth, transposed }: Product,
    shiftLeft = (address: Value): Value => address,
    shiftRight = shiftLeft,
  ): void {
    const { k, height, width } = this;
    // An address can add 0, 1 or 2 strides to a pointer, so one pointer serves three rows of `left`.
    const stride = k.bytes(left.stride);
    const pointers = [k.plus(k.times(this.row, transposed ? 4 : stride), shiftLeft(k.pointer(left.address)))];
    while (!transposed && 3 * pointers.length < height)
      pointers.push(k.plus(k.times(stride, 3), pointers[pointers.length - 1]));
    const leftAt = (down: number): Location =>
      transposed
        ? { base: pointers[0], offset: 4 * down }
        : { base: pointers[Math.floor(down / 3)], index: stride, scale: down % 3 };

    const [from, rightStride] = [k.plus(shiftRight(k.pointer(right.address)), this.column), k.bytes(right.stride)];
    k.loop(from, k.plus(k.times(k.int(depth), rightStride), from), rightStride, () => {
      const vectors: Value[] = [];
      for (const down of range(height)) {
        const factor = k.splat(leftAt(down));
        for (const across of range(width)) {
          vectors[across] ??= k.load({ base: from, offset: 4 * k.lanes * across });
          k.accumulate(this.sums[down * width + across], factor, vectors[across]);
        }
      }
      for (const pointer of pointers) k.increase(pointer, transposed ? stride : 4);
    });
  }
}
