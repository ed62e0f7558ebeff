import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { mean, standardError } from "../../src/base/statistics.js";

export const reference = (name) => JSON.parse(readFileSync(new URL(`../reference/${name}.json`, import.meta.url)));

const flat = (value) => (typeof value === "number" ? [value] : Array.from(value).flatMap(flat));

/** Compares numbers, or nested lists of them, within an absolute tolerance. */
export function expectClose(actual, expected, tolerance = 1e-5) {
  const [found, wanted] = [flat(actual), flat(expected)];
  expect(found.map((value, index) => (Math.abs(value - wanted[index]) <= tolerance ? wanted[index] : value))).toEqual(
    wanted,
  );
}

/** The mean of each coordinate of some vectors, and its standard error. */
export function meanAndError(vectors) {
  const columns = Array.from(vectors[0], (_, index) => vectors.map((vector) => vector[index]));
  return { means: columns.map(mean), errors: columns.map(standardError) };
}

/** The gradient of `f` at `point`, by central differences. */
export function finiteDifferences(f, point, step) {
  const moved = (index, by) => Array.from(point, (value, at) => (at === index ? value + by : value));
  return Array.from(point, (_, index) => (f(moved(index, step)) - f(moved(index, -step))) / (2 * step));
}
