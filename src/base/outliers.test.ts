import * as fc from "fast-check";
import { expect, test } from "vitest";
import { outlierFences } from "./outliers.js";
import { RandomStream } from "./random.js";

function outliersOf(values) {
  const [low, high] = outlierFences(Float64Array.from(values));
  return [...new Set(values.filter((value) => value < low || value > high))];
}

const repeated = (values, times) => values.flatMap((value) => new Array(times).fill(value));

test.each([
  ["a rare flag", [...repeated([0], 9999), 1], []],
  ["a flag and a frequent sentinel", repeated([0, 1, 99_999], 100), [99_999]],
  ["a flag and some garbage", [...repeated([0, 1], 500), 3e8, 5e8, -7e8], [3e8, 5e8, -7e8]],
  ["denominations", repeated([1, 2, 5, 100, 500], 20), []],
  ["a force that is mostly absent", [...repeated([0], 1000), 10, 20, 30, 40, 50], []],
])("the outliers of %s", (_, values, expected) => {
  expect(outliersOf(values)).toEqual(expected);
});

test("among normal numbers a sentinel is the only outlier, however often it occurs", () => {
  const property = fc.property(fc.nat(), fc.integer({ min: 1, max: 1000 }), (seed, count) => {
    const { random } = new RandomStream(seed);
    const values = Array.from({ length: 200 }, () => random.normal(50, 3));
    expect(outliersOf([...values, ...repeated([-9999], count)])).toEqual([-9999]);
  });
  fc.assert(property);
});
