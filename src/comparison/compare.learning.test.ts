import * as fc from "fast-check";
import { compare } from "policygrad";
import { maze, offsetBandit, shortCorridor } from "policygrad/envs";
import { expect, test } from "vitest";
import { drift } from "../../test/support/envs.js";
import { randomMdp } from "../../test/support/mdps.js";
import { expectClose } from "../../test/support/numbers.js";

test.each([1, 2, 3])(
  "with rewards along the way, variance falls from whole return to reward-to-go to baseline (seed %d)",
  async (seed) => {
    const { estimators } = await compare({ env: maze({ layout: "..G/S..", stepReward: -1 }), seed, seeds: 0 });
    const [whole, toGo, mean, learned] = estimators.map(({ variance }) => variance.value);
    expect([toGo < whole, mean < toGo, learned < toGo]).toEqual([true, true, true]);
  },
);

test("the first four estimators are unbiased, also in batches of two", async () => {
  const property = fc.asyncProperty(fc.nat(), async (seed) => {
    const { estimators, gradientNorm } = await compare({
      env: randomMdp(seed),
      seed,
      seeds: 0,
      batches: 10_000,
      episodesPerUpdate: 2,
    });
    for (const { bias } of estimators.slice(0, 4))
      expect(bias.value).toBeLessThan(Math.min(3 * bias.standardError, gradientNorm / 4));
  });
  await fc.assert(property, { numRuns: 3 });
});

test("it sees a bias where there is one: with no γᵗ", async () => {
  const { estimators } = await compare({ env: maze(), discountGradient: false, seeds: 0, batches: 2000 });
  expect(estimators[3].bias.value).toBeGreaterThan(10 * estimators[3].bias.standardError);
});

test("one sample of the offset bandit is ±5000 in each of two parameters", async () => {
  const { estimators } = await compare({ env: offsetBandit(), episodesPerUpdate: 1, seeds: 0, batches: 2000 });
  expectClose(Math.sqrt(estimators[0].variance.value / 2), 5000, 20);
});

test("every policy gradient passes Q-learning in the short corridor", async () => {
  const { curves } = await compare({ env: shortCorridor(), batches: 3, seeds: 3, steps: 20_000 });
  const finals = curves.map(({ points }) => points.at(-1).value);
  expect(finals.map((value) => value > -15)).toEqual([true, true, true, true, true, false]);
});

test("it works on a user's environment, with no true gradient", async () => {
  const { estimators, curves, score } = await compare({
    env: drift({ continuous: true, length: 1e3 }),
    batches: 10,
    seeds: 2,
    steps: 20_000,
  });
  expect([score, estimators[0].bias, curves.length]).toEqual(["mean return", null, 5]);
  expect(curves[2].points.at(-1).value).toBeGreaterThan(curves[2].points[0].value);
});
