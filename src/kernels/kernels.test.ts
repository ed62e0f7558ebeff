import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BACKENDS, KERNEL_BACKENDS } from "../../test/support/internals.js";
import { expectClose } from "../../test/support/numbers.js";
import { RandomStream } from "../base/random.js";
import { loadAccelerator } from "../node/platform/accelerators.js";
import { constantMatrix } from "./arena.js";
import { openLearningArena } from "./backends.js";
import { ACTIVATION_CODES } from "./kernels.js";
import { NO_DEPTH, roundUp } from "./matrix.js";

describe.each(BACKENDS)("%s", async (backend) => {
  const arena = await (KERNEL_BACKENDS.includes(backend)
    ? openLearningArena(backend)
    : openLearningArena("fma", loadAccelerator(backend)));
  const { kernels } = arena;
  const { random } = new RandomStream(1);
  const vector = (length, value = () => random.uniform(-1, 1)) => {
    const values = arena.allocate(Float32Array, length);
    values.set(Array.from({ length }, value));
    return values;
  };
  const matrix = ({ byteOffset }, columns, stride) => ({ address: byteOffset, columns, stride });
  const size = fc.integer({ min: 1, max: 70 });

  test("gemm agrees with a naive product, from zeros or a bias or accumulating, and transposed", () => {
    const starts = fc.constantFrom("zeros", "bias", "product", "transposed");
    const property = fc.property(size, size, size, starts, (rows, depth, columns, kind) => {
      const stride = roundUp(columns) + 4;
      const [left, right, product, bias] = [rows * depth, depth * stride, rows * stride, stride].map((length) =>
        vector(length),
      );
      const [leftStride, leftStep] = kind === "transposed" ? [1, rows] : [depth, 1];
      const expected = Array.from(product, (before, index) => {
        const [row, column] = [Math.floor(index / stride), index % stride];
        if (column >= roundUp(columns)) return before;
        let sum = { zeros: 0, bias: bias[column], product: before, transposed: before }[kind];
        for (let k = 0; k < depth; k++) sum += left[row * leftStride + k * leftStep] * right[k * stride + column];
        return sum;
      });
      const [to, by] = [matrix(product, columns, stride), matrix(right, columns, stride)];
      if (kind === "transposed") kernels.gemmTransposed(to, matrix(left, rows, rows), by, depth);
      else
        kernels.gemm(
          to,
          matrix(left, depth, depth),
          by,
          rows,
          { zeros: constantMatrix(arena, columns, 0), bias: matrix(bias, columns, 0), product: to }[kind],
          ACTIVATION_CODES.none,
        );
      // The padding of a row is a kernel's to use, and a BLAS leaves it alone.
      const meant = (_, index) => index % stride < columns || index % stride >= roundUp(columns);
      expectClose(product.filter(meant), expected.filter(meant));
    });
    fc.assert(property, { numRuns: 200 });
  });

  test("transpose swaps rows and columns", () => {
    const property = fc.property(size, size, (height, width) => {
      const [rows, columns] = [roundUp(height), roundUp(width)];
      const [from, to] = [vector(rows * columns), vector(rows * columns)];
      kernels.transpose(matrix(to, height, rows), matrix(from, width, columns));
      expect([...to]).toEqual(Array.from(to, (_, index) => from[(index % rows) * columns + Math.floor(index / rows)]));
    });
    fc.assert(property);
  });

  const activation = (name) => (address, count) => {
    const values = { address, columns: count, stride: count };
    kernels.gemm(values, NO_DEPTH, values, 1, values, ACTIVATION_CODES[name]);
  };
  const functions = { tanh: activation("tanh"), relu: activation("relu"), exponential: kernels.exponential };

  const worstError = (kernel, exact, input) => {
    const values = vector(200_000, input);
    const inputs = values.slice();
    kernel(values.byteOffset, values.length);
    return values.reduce((worst, value, index) => Math.max(worst, Math.abs(value / exact(inputs[index]) - 1)), 0);
  };

  test("tanh is within 5e-7, relative", () => {
    expect(worstError(functions.tanh, Math.tanh, () => random.uniform(-12, 12))).toBeLessThan(5e-7);
    expect(worstError(functions.tanh, Math.tanh, () => 10 ** random.uniform(-30, 30))).toBeLessThan(5e-7);
  });

  test("exponential is within 2e-7, relative", () => {
    expect(worstError(kernels.exponential, Math.exp, () => random.uniform(-50, 80))).toBeLessThan(2e-7);
  });

  test("logarithm is within 2e-7, relative", () => {
    expect(worstError(kernels.logarithm, Math.log, () => 10 ** random.uniform(0.001, 6))).toBeLessThan(2e-7);
  });

  test("F23: functions are exact at their extremes, and keep a NaN", () => {
    const apply = (kernel, ...inputs) => {
      const values = vector(4, (_, index) => inputs[index]);
      functions[kernel](values.byteOffset, 4);
      return [...values];
    };
    expect(apply("tanh", 20, -1e30, 0, NaN)).toEqual([1, -1, 0, NaN]);
    expect(apply("exponential", 0, -1000, -Infinity, NaN)).toEqual([1, 0, 0, NaN]);
    expect(apply("relu", -2, 3, 0, NaN)).toEqual([0, 3, 0, NaN]);
  });

  test("the sum of squares does not overflow", () => {
    expectClose(kernels.sumOfSquares(vector(8, () => 2 ** 100).byteOffset, 8) / 2 ** 200, 8, 0);
  });

  test("axpy adds a multiple of one vector to another", () => {
    const [parameters, gradient] = [vector(4, () => 1), vector(4, (_, index) => index)];
    kernels.axpy(parameters.byteOffset, gradient.byteOffset, 4, 0.5);
    expect([...parameters]).toEqual([1, 1.5, 2, 2.5]);
  });
});
