import * as fc from "fast-check";
import { expect, test } from "vitest";
import { expectClose } from "../../test/support/numbers.js";
import { generalizedAdvantages, standardize } from "./advantages.js";
import { bestConstantValue, meanBaselines } from "./baselines.js";
import { discountWeights, rewardToGo, wholeReturn } from "./returns.js";

const floats = (...values) => Float64Array.from(values);

// With gamma 0.9 and lambda 0.8, an advantage is its error plus 0.72 of the next.
// Truncated: the errors are 1 + 0.9 · 1 − 0.5 = 1.4 and 2 + 0.9 · 10 − 1 = 10. Terminated, the second is 2 − 1 = 1.
test.each([
  { name: "F1: a cut episode bootstraps", rewards: [1, 2], values: [0.5, 1], finalValue: 10, expected: [8.6, 10] },
  { name: "F1: so does a cut rollout", rewards: [3, 4], values: [1.5, 2], finalValue: 5, expected: [7.98, 6.5] },
  { name: "F2: a real end does not", rewards: [1, 2], values: [0.5, 1], finalValue: 0, expected: [2.12, 1] },
])("$name", ({ expected, ...segment }) => {
  expectClose(generalizedAdvantages(segment, { gamma: 0.9, lambda: 0.8 }), expected, 1e-12);
});

test("GAE is the reward-to-go less the value at lambda 1, and the one-step error at lambda 0", () => {
  const value = fc.double({ min: -10, max: 10, noNaN: true });
  const steps = fc.array(fc.tuple(value, value), { minLength: 1 });
  const property = fc.property(steps, value, fc.double({ min: 0, max: 1, noNaN: true }), (pairs, finalValue, gamma) => {
    const [rewards, values] = [0, 1].map((column) => pairs.map((pair) => pair[column]));
    const advantages = (lambda) => generalizedAdvantages({ rewards, values, finalValue }, { gamma, lambda });
    const toGo = rewardToGo(rewards, { gamma, finalValue });
    expectClose(
      advantages(1),
      values.map((own, step) => toGo[step] - own),
      1e-9,
    );
    expectClose(
      advantages(0),
      values.map((own, step) => rewards[step] + gamma * (values[step + 1] ?? finalValue) - own),
      1e-9,
    );
  });
  fc.assert(property);
});

test("returns and discounts", () => {
  expect(rewardToGo([1, 2, 4], { gamma: 0.5 })).toEqual(floats(3, 4, 4));
  expect(wholeReturn([1, 2, 4], { gamma: 0.5 })).toEqual(floats(3, 3, 3));
  expect(discountWeights(floats(8, 8), { gamma: 0.5, firstStep: 3 })).toEqual(floats(1, 0.5));
});

test("the mean baseline leaves each episode out of its own", () => {
  expect(meanBaselines([floats(1, 2, 7), floats(3, 4), floats(5)])).toEqual([floats(4, 4, 0), floats(3, 2), floats(2)]);
  expect(meanBaselines([floats(9, 9)])).toEqual([floats(0, 0)]);
});

test("an endless reward of 1 is worth 1 / (1 − gamma)", () => {
  expectClose(bestConstantValue([{ rewards: floats(1, 1, 1), terminated: false }], 0.9), 10, 1e-12);
});

test("F5: standardising never divides by zero, and has no units", () => {
  expect(standardize(floats(3))).toEqual(floats(3));
  expect(standardize(floats(2, 2, 2, 2))).toEqual(floats(0, 0, 0, 0));
  expectClose(standardize(floats(1e-20, 2e-20, 3e-20)), [-1, 0, 1], 1e-12);
});
