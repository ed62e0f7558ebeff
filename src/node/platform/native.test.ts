import * as fc from "fast-check";
import { train } from "policygrad";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { drift, mixed } from "../../../test/support/envs.js";
import { BACKENDS } from "../../../test/support/internals.js";
import { RandomStream } from "../../base/random.js";
import { openLearningArena } from "../../kernels/backends.js";
import { cpuProbes } from "../../kernels/built/x86.js";
import { roundUp } from "../../kernels/matrix.js";
import { NATIVE } from "../../kernels/source/index.js";
import { platform } from "../../parallel/platform.js";
import { loadCode } from "./executable-memory.js";
import { loadKoffi } from "./koffi.js";
import { instructionSets, loadNative } from "./native.js";

const hasNative = BACKENDS.includes("native");
const [GUARD, GUARD_LENGTH] = [12345, 64];

/** Each case calls a kernel with three random sizes. `vector` and `matrix` allocate random numbers between guards. */
const gruStep = ({ matrix }, rows, size) => ({
  ...Object.fromEntries(["before", "after"].map((name) => [name, matrix(rows, size)])),
  ...Object.fromEntries(["fromInput", "fromState", "gates"].map((name) => [name, matrix(rows, 3 * size + 3)])),
});
const target = (matrix, rows, columns) => ({
  ...Object.fromEntries(["gradient", "start", "outputs"].map((name) => [name, matrix(rows, columns)])),
  activation: columns % 3,
});
function threeTerms(matrix, ...shapes) {
  const [left, right] = shapes.map(([rows, columns]) => matrix(3 * rows, columns));
  return [left, right, { count: 3, leftStep: shapes[0][0] * left.stride, rightStep: shapes[1][0] * right.stride }];
}
const CASES = {
  gemm(kernels, { matrix }, rows, depth, columns) {
    const product = matrix(rows, columns);
    const start = depth % 2 ? product : { ...matrix(1, columns), stride: 0 };
    kernels.gemm(product, matrix(rows, depth), matrix(depth, columns), rows, start, columns % 3);
  },
  gemmBackward(kernels, { matrix }, rows, depth, columns) {
    kernels.gemmBackward(target(matrix, rows, columns), matrix(rows, depth), matrix(depth, columns), rows);
  },
  brgemm(kernels, { matrix }, rows, depth, columns) {
    const [left, right, terms] = threeTerms(matrix, [rows, depth], [depth, columns]);
    kernels.brgemm(matrix(rows, columns), left, right, rows, matrix(rows, columns), terms);
  },
  brgemmBackward(kernels, { matrix }, rows, depth, columns) {
    const [left, right, terms] = threeTerms(matrix, [rows, depth], [depth, columns]);
    kernels.brgemmBackward(target(matrix, rows, columns), left, right, rows, terms);
  },
  brgemmTransposed(kernels, { matrix }, rows, depth, columns) {
    const [left, right, terms] = threeTerms(matrix, [rows, depth], [rows, columns]);
    kernels.brgemmTransposed(matrix(depth, columns), left, right, rows, terms);
  },
  pool: (kernels, { matrix, vector }, count, size) =>
    kernels.pool({ address: vector(8 * size).byteOffset, count, share: 0.3 }, matrix(count, 4 * size)),
  poolBackward(kernels, { matrix, vector }, count, size) {
    const pooled = { address: vector(8 * size).byteOffset, count, share: 0.3 };
    kernels.poolBackward(target(matrix, count, 4 * size), pooled, vector(8 * size).byteOffset);
  },
  scaleRows: (kernels, { matrix }, rows, _, columns) =>
    kernels.scaleRows(matrix(rows, columns), matrix(rows, columns), rows, 0.3),
  scaleRowsBackward: (kernels, { matrix }, rows, _, columns) =>
    kernels.scaleRowsBackward(target(matrix, rows, columns), matrix(rows, columns), rows, 0.3),
  normalizeBytes(kernels, { matrix, vector }, rows, _, columns) {
    const [means, scales] = [vector(columns).byteOffset, vector(columns).byteOffset];
    kernels.normalizeBytes(
      matrix(rows, columns),
      { ...matrix(rows, columns), stride: columns },
      rows,
      means,
      scales,
      90,
    );
  },
  gemmTransposed: (kernels, { matrix }, rows, depth, columns) =>
    kernels.gemmTransposed(matrix(depth, columns), matrix(rows, depth), matrix(rows, columns), rows),
  gruCell: (kernels, arrays, rows, size) => kernels.gruCell(gruStep(arrays, rows, size), rows),
  gruCellBackward: (kernels, arrays, rows, size) =>
    kernels.gruCellBackward(gruStep(arrays, rows, size), gruStep(arrays, rows, size), rows),
  adam(kernels, { vector }, a, b) {
    const [weights, gradient, means, squares] = [1, 2, 3, 4].map(() => vector(a * b));
    const step = {
      meanDecay: 0.9,
      gradientWeight: 0.1,
      squareDecay: 0.99,
      sqrtSquareWeight: 0.1,
      minSquareFactor: 6,
      rate: 0.01,
      epsilon: 1e-5,
    };
    kernels.adam(weights, gradient, { means, squares }, step);
  },
  clear: (kernels, { vector }, a, b) => kernels.clear(vector(a * b).byteOffset, a * b),
  axpy: (kernels, { vector }, a, b) => kernels.axpy(vector(a * b).byteOffset, vector(a * b).byteOffset, a * b, 0.3),
};

/** Runs a case, checks the guards, and returns all its arrays as bits. */
function outcomeOf(arena, run, sizes) {
  const { random } = new RandomStream(sizes[0]);
  const extremes = [0, -0, 1e-30, -1e30, Infinity, NaN];
  const blocks = [];
  const vector = (length) => {
    const block = arena.allocate(Float32Array, roundUp(length) + 2 * GUARD_LENGTH).fill(GUARD);
    const values = block.subarray(GUARD_LENGTH, -GUARD_LENGTH);
    for (let index = 0; index < values.length; index++)
      values[index] = random() < 0.001 ? extremes[random.int(6)] : random.normal();
    blocks.push(block);
    return values;
  };
  const matrix = (rows, columns) => ({
    address: vector(rows * roundUp(columns)).byteOffset,
    columns,
    stride: roundUp(columns),
  });
  const { used } = arena;
  run(arena.kernels, { vector, matrix }, ...sizes);
  arena.used = used;
  const guards = blocks.flatMap((block) => [...block.subarray(0, GUARD_LENGTH), ...block.subarray(-GUARD_LENGTH)]);
  expect(new Set(guards)).toEqual(new Set([GUARD]));
  // A NaN may have any sign and payload.
  return Buffer.concat(
    blocks.map((block) => Buffer.from(block.map((value) => (Number.isNaN(value) ? GUARD : value)).buffer)),
  );
}

describe.each(hasNative ? instructionSets(loadKoffi("native")) : [])("%s", (instructionSet) => {
  test.each(Object.keys(NATIVE))(
    "%s gives the bits of fma on random shapes, and stays inside its arrays",
    async (name) => {
      const [native, fma] = [
        await openLearningArena("fma", loadNative(instructionSet)),
        await openLearningArena("fma"),
      ];
      const size = (max) => fc.integer({ min: 1, max });
      const property = fc.property(fc.tuple(size(30), size(40), size(230)), (sizes) =>
        outcomeOf(native, CASES[name], sizes).equals(outcomeOf(fma, CASES[name], sizes)),
      );
      fc.assert(property, { numRuns: name.startsWith("gemm") ? 150 : 40 });
    },
  );
});

describe.skipIf(!hasNative)("the native backend", () => {
  const weightsOn = async (backend, options) => {
    const result = await train({ steps: 3000, backend, ...options });
    return [result.backend, result.policy.toBytes()];
  };

  test.each([
    { env: mixed, hidden: [50, 33], memory: 19 },
    { env: drift({ continuous: true }), activation: "relu", algorithm: "reinforce" },
  ])("is what auto picks, and a whole run gives the bits of fma: %#", async (options) => {
    expect(await weightsOn("auto", options)).toEqual(["native", (await weightsOn("fma", options))[1]]);
  });

  test("is refused, and auto does without it, if it fails the quick check", async () => {
    const wrong = { ...loadNative(), accelerate: (kernels) => ({ ...kernels, gemm() {} }) };
    const spy = vi.spyOn(platform, "loadAccelerator").mockReturnValue(wrong);
    onTestFinished(() => spy.mockRestore());
    const options = { env: drift(), hidden: [8], steps: 1 };
    await expect(weightsOn("native", options)).rejects.toThrow("it disagreed with WebAssembly");
    expect((await weightsOn("auto", options))[0]).toBe("fma");
  });

  test.skipIf(process.platform === "win32")("names the cause if pages cannot be made executable", () => {
    const koffi = loadKoffi("native");
    const func = (signature) => (signature.includes("mprotect") ? () => -1 : koffi.load(null).func(signature));
    expect(() => loadCode({ ...koffi, load: () => ({ func }) }, cpuProbes)).toThrow("make pages executable");
  });
});
