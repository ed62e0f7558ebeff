import { expect, test } from "vitest";
import { counter } from "../../test/support/envs.js";
import { RandomStream } from "../base/random.js";
import { planSweep } from "./plan.js";
import { bootstrapInterval, interquartileMean, rank } from "./ranking.js";

const variedIn = (search) => planSweep(search, counter()).candidates.map(({ varied }) => varied);

test("a grid is every combination, once, as its options are typed", () => {
  expect(variedIn({ grid: { gamma: ["0.9", 0.9, 1], hidden: ["8,8", []] } })).toEqual([
    { gamma: 0.9, hidden: [8, 8] },
    { gamma: 0.9, hidden: [] },
    { gamma: 1, hidden: [8, 8] },
    { gamma: 1, hidden: [] },
  ]);
});

test("random draws follow their distributions, and a larger search keeps the earlier ones", () => {
  const random = {
    learningRate: { logUniform: [1e-4, 1] },
    gamma: { uniform: [0.5, 1] },
    epochs: { uniform: [1, 4] },
    activation: { choice: ["tanh", "relu"] },
  };
  const drawn = variedIn({ random, samples: 2000, seeds: 1 });
  const share = (holds) => drawn.filter(holds).length / drawn.length;
  const halves = [(one) => one.learningRate < 0.01, (one) => one.gamma < 0.75, (one) => one.activation === "relu"];
  for (const holds of halves) expect(share(holds)).toBeCloseTo(0.5, 1);
  expect(share((one) => halves[0](one) && halves[1](one))).toBeCloseTo(0.25, 1);
  expect(new Set(drawn.map(({ epochs }) => epochs))).toEqual(new Set([1, 2, 3, 4]));
  expect(variedIn({ random, samples: 5 })).toEqual(drawn.slice(0, 5));
});

const hundred = Array.from({ length: 100 }, (_, index) => index + 1);

test.each([
  [{ grid: { gama: [1] } }, 'Did you mean "gamma"?'],
  [{ grid: { gamma: [0.9, 2] } }, "Option gamma is 2"],
  [{ grid: { gamma: 0.9 } }, "grid.gamma is 0.9, but it must be a list"],
  [
    { grid: { algorithm: ["ppo", "a2c"] }, options: { epochs: 2 } },
    "With algorithm a2c: Option epochs would have no effect",
  ],
  [
    { grid: { steps: hundred, envs: hundred, epochs: hundred, rolloutSteps: hundred } },
    "300000000 trials, and the limit is 10000",
  ],
  [{ options: { seed: 1 } }, "its field seeds"],
  [{ random: { gamma: { uniform: [0.9, 1.1] } } }, "Option gamma is 1.1"],
  [{ random: { learningRate: { logUniform: [0, 1] } } }, "above 0"],
  [{ random: { gamma: { normal: [0, 1] } } }, 'Unknown distribution "normal"'],
  [{ samples: 3 }, "there is no random"],
])("a wrong search is refused: %#", (search, message) => {
  expect(() => variedIn(search)).toThrow(message);
});

test("the interquartile mean drops the outer quarters", () => {
  expect(interquartileMean([100, 2, 3, -50, 4, 5, 1, 6])).toBe((2 + 3 + 4 + 5) / 4);
});

test("B17: candidates are in the order of their scores, and failures only break ties", () => {
  const candidate = (...scores) => ({ trials: scores.map((score) => ({ score })) });
  const ranking = rank([
    candidate(undefined, undefined),
    candidate(-1, undefined),
    candidate(0.97, undefined),
    candidate(-1, -1),
    candidate(0.25, 0.75),
  ]);
  expect(ranking.map(({ score, interval }) => [score, interval])).toEqual([
    [0.97, null],
    [0.5, [0.25, 0.75]],
    [-1, [-1, -1]],
    [-1, null],
    [null, null],
  ]);
});

test("the bootstrap interval holds the true value about 95 times in 100", () => {
  const { random } = new RandomStream(1);
  const intervals = Array.from({ length: 200 }, () =>
    bootstrapInterval(Array.from({ length: 20 }, () => random.normal())),
  );
  expect(intervals.filter(([low, high]) => low < 0 && high > 0).length / 200).toBeCloseTo(0.95, 1);
});
