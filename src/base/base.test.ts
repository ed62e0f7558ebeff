import * as fc from "fast-check";
import { expect, test } from "vitest";
import { expectClose } from "../../test/support/numbers.js";
import { checksumOf } from "../formats/checksum.js";
import { coefficientsAt } from "../options/options.js";
import { toJson } from "./json.js";
import { logarithm } from "./logarithm.js";
import { deriveSeed, Purpose, RandomStream, shuffle } from "./random.js";
import { mean, mergeMoments, momentsOf, stdOf, variance } from "./statistics.js";

test("logarithm agrees with Math.log", () => {
  const property = fc.property(fc.double({ min: 1e-300, max: 1e300, noNaN: true }), (x) => {
    expectClose(logarithm(x), Math.log(x), 1e-15 * Math.max(1, Math.abs(Math.log(x))));
  });
  fc.assert(property, { numRuns: 2000 });
});

test("random numbers have the moments of their distributions", () => {
  const { random } = new RandomStream(1);
  const draw = (one) => Array.from({ length: 100_000 }, one);
  const [uniform, normal, whole] = [draw(() => random()), draw(() => random.normal()), draw(() => random.int(3))];
  expectClose([mean(uniform), variance(uniform)], [1 / 2, 1 / 12], 0.004);
  expectClose([mean(normal), variance(normal), mean(whole)], [0, 1, 1], 0.015);
  expectClose(mean(normal.map((x) => x ** 4)), 3, 0.12);
  expect(new Set(whole)).toEqual(new Set([0, 1, 2]));
});

const purposes = Object.values(Purpose).filter(Number.isInteger);

test("F28: no two seeds, purposes or copies share a stream", () => {
  const firsts = new Set();
  for (let seed = 0; seed < 100; seed++) {
    for (const purpose of purposes) {
      for (let copy = 0; copy < 50; copy++)
        firsts.add(new RandomStream(deriveSeed(deriveSeed(seed, purpose), copy)).next());
    }
  }
  expect(firsts.size).toBe(100 * purposes.length * 50);
});

test("a shuffle gives each order equally often", () => {
  const stream = new RandomStream(1);
  const counts = {};
  for (let round = 0; round < 60_000; round++) {
    const items = Int32Array.of(0, 1, 2);
    shuffle(items, stream);
    counts[items.join()] = (counts[items.join()] ?? 0) + 1;
  }
  expectClose(Object.values(counts), new Array(6).fill(10_000), 400);
});

test("F25: moments keep a small spread on a large offset", () => {
  const [varied, constant] = [momentsOf([10_000, 10_001, 10_002]), momentsOf([1800, 1800, 1800])];
  expectClose([varied.mean, stdOf(varied) ** 2, constant.mean, stdOf(constant)], [10_001, 2 / 3, 1800, 0], 1e-12);
});

test("F25: moments do not depend on the batching", () => {
  const values = fc.array(fc.integer({ min: 1e9, max: 1e9 + 100 }), { minLength: 1 });
  const property = fc.property(values, values, (first, second) => {
    const [merged, whole] = [mergeMoments(momentsOf(first), momentsOf(second)), momentsOf([...first, ...second])];
    expectClose(Object.values(merged), Object.values(whole), 1e-4);
  });
  fc.assert(property);
});

test("F26: a schedule stops at its end", () => {
  const line = { from: 0.001, to: 0 };
  const options = {
    steps: 1000,
    gamma: 1,
    learningRate: line,
    clipRange: line,
    entropyCoefficient: line,
    maxGradientNorm: "none",
  };
  expect(coefficientsAt(options, 500)).toMatchObject({ learningRate: 0.0005, maxGradientNorm: Infinity });
  expect(coefficientsAt(options, 1024)).toMatchObject({ learningRate: 0, clipRange: 0, entropyCoefficient: 0 });
});

test("checksums have their published check values, also in pieces", () => {
  const digits = new TextEncoder().encode("123456789");
  const [crc32, crc32c] = [checksumOf(0xedb88320), checksumOf(0x82f63b78)];
  expect([crc32(digits.subarray(4), crc32(digits.subarray(0, 4))), crc32c(digits)]).toEqual([0xcbf43926, 0xe3069283]);
});

test("JSON keeps infinite bounds", () => {
  const value = { low: [-Infinity, 0], high: Infinity, name: "Infinity" };
  expect(JSON.parse(toJson(value))).toEqual(value);
});
