import * as fc from "fast-check";
import { defineMdp, evaluate, exactAscent, qLearning, softmaxTable, solveOptimal, solvePolicy } from "policygrad";
import { maze, offsetBandit, shortCorridor } from "policygrad/envs";
import { expect, test } from "vitest";
import { mdpOf, randomMdp } from "../../test/support/mdps.js";
import { expectClose, finiteDifferences } from "../../test/support/numbers.js";
import { RandomStream } from "../base/random.js";

const corridorAt = (p) => solvePolicy(shortCorridor(), new Array(4).fill([1 - p, p]));
const gammas = fc.constantFrom(0, 0.5, 0.99, 1);

test("the 2×2 maze has its known values and gradient", () => {
  const { values, actionValues, gradient, objective } = solvePolicy(maze());
  expectClose([objective, values], [0.729367, 0.729367, 0.806142, 0.806142, 0], 1e-6);
  expectClose(
    actionValues,
    [
      [0.765835, 0.692898, 0.692898, 0.765835],
      [1, 0.765835, 0.692898, 0.765835],
      [0.765835, 0.692898, 0.765835, 1],
    ],
    1e-6,
  );
  expectClose(
    gradient.slice(0, 3),
    [
      [0.029399, -0.029399, -0.029399, 0.029399],
      [0.070697, -0.014699, -0.041298, -0.014699],
      [-0.014699, -0.041298, -0.014699, 0.070697],
    ],
    1e-6,
  );
  expectClose(solveOptimal(maze()).values, [0.95, 1, 1, 0], 1e-12);
});

test("the short corridor has J(p) = −2(2 − p) / (p(1 − p)), which exact ascent climbs to p = 2 − √2", () => {
  for (const p of [0.01, 0.3, 0.9]) expectClose(corridorAt(p).objective, (-2 * (2 - p)) / (p * (1 - p)), 1e-9);
  expectClose([corridorAt(0.95).objective, corridorAt(0.05).objective], [-44.21, -82.11], 0.005);
  const { probabilities, objective, objectives } = exactAscent(shortCorridor(), {
    learningRate: 0.02,
    initialParameters: [Math.log(19), 0],
  });
  expectClose([objectives[0], probabilities[0][1], objective], [-82.105263, 0.585786, -11.656854], 1e-6);
});

test.each([1e4, 1e9])("at an offset of %d, the bandit's gradient is 0.25", (offset) => {
  expectClose(solvePolicy(offsetBandit({ offset })).gradient[0], [0.25, -0.25], 1e-12);
});

test("the exact gradient is that of J, by finite differences", () => {
  const property = fc.property(fc.nat(), gammas, fc.integer({ min: 2, max: 6 }), (seed, gamma, states) => {
    const mdp = randomMdp(seed, { gamma, states });
    const { random } = new RandomStream(seed + 1);
    const parameters = Array.from({ length: 3 * (states + 1) }, () => random.normal());
    const solve = (at) => solvePolicy(mdp, softmaxTable(mdp, at));
    expectClose(
      solve(parameters).gradient,
      finiteDifferences((at) => solve(at).objective, parameters, 1e-5),
      1e-8,
    );
  });
  fc.assert(property);
});

test("values satisfy the Bellman equations, also where they are too tangled to eliminate", () => {
  const property = fc.property(fc.nat(), gammas, fc.integer({ min: 2, max: 300 }), (seed, gamma, states) => {
    const mdp = randomMdp(seed, { gamma, states, branches: 3 });
    const { values, actionValues, probabilities } = solvePolicy(mdp);
    expectClose(
      values,
      probabilities.map((row, state) =>
        row.reduce((sum, share, action) => sum + (share && share * actionValues[state][action]), 0),
      ),
      1e-11,
    );
    const optimal = solveOptimal(mdp);
    expectClose(
      optimal.values,
      optimal.actionValues.map((row) => (row.length > 0 ? Math.max(...row) : 0)),
      1e-9,
    );
    const named = Object.fromEntries(
      optimal.policy.map((action, state) => [mdp.model.states[state], mdp.model.actions[action]]),
    );
    for (const policy of [named, optimal.policy]) expectClose(solvePolicy(mdp, policy).values, optimal.values, 1e-9);
  });
  fc.assert(property);
});

test("a random walk of n cells from a wall takes 2n(n + 1) steps, and the way out n", () => {
  const corridor = maze({ layout: `S${".".repeat(9999)}G`, gamma: 1, stepReward: -1 });
  expectClose(solvePolicy(corridor).objective / (1 - 2 * 10_000 * 10_001), 1, 1e-7);
  expect(solveOptimal(corridor).objective).toBe(1 - 10_000);
});

test.each([0.5, 0.95, 0.9999, 1])(
  "in a 10,000-state maze at gamma %d, the optimal policy takes a shortest way",
  async (gamma) => {
    const layout = Array.from(
      { length: 100 },
      (_, row) => (row === 99 ? "S" : ".") + ".".repeat(98) + (row === 0 ? "G" : "."),
    );
    const env = maze({ layout, gamma });
    const { policy, objective } = solveOptimal(env);
    expectClose(objective / gamma ** 197, 1, 1e-9);
    expect((await evaluate({ env, policy: (state) => policy[state], episodes: 1 })).meanLength).toBe(198);
  },
);

test("a slip goes to either side", () => {
  // Up from the start reaches the goal with probability 0.8, and otherwise stays: V = 0.8 + 0.2 · 0.5 · V.
  expectClose(solveOptimal(maze({ layout: "G/S", slip: 0.2, gamma: 0.5 })).objective, 0.8 / 0.9, 1e-12);
});

test("with gamma 1, a policy that never ends is refused, naming a state", () => {
  expect(() => corridorAt(1)).toThrow('never ends from state "1"');
  expect(() => solvePolicy(mdpOf(1, "a go b", "b go b"))).toThrow('never ends from state "b"');
  expect(() => solveOptimal(mdpOf(1, "a go end", "a stay a 1 0.05"))).toThrow('never ends from state "a"');
  expect(() => solveOptimal(mdpOf(1, "a go end 1 -1", "a stay a"))).toThrow('never ends from state "a"');
  expect(solveOptimal(mdpOf(1, "a stay a", "a go end 1 1")).policy).toEqual([1, -1]);
});

test.each([
  [() => mdpOf(0.9, "a go b 0.5", "a go c 0.4"), 'The probabilities of state "a", action "go" sum to 0.9'],
  [() => mdpOf(0.9, "a go b 0.5", "a go b 0.5"), "Row 2 of transitions: It is a duplicate of row 1"],
  [() => mdpOf(0.9, "a go b 1.5", "a go c -0.5"), "Row 1 of transitions: probability is 1.5"],
  [() => mdpOf(0.9, "a go b 1 lots"), 'reward is "lots"'],
  [() => mdpOf(2, "a go b"), "gamma is 2"],
  [
    () => defineMdp({ gamma: 1, start: "hom", transitions: [{ state: "home", action: 0, next: 1 }] }),
    'Unknown start state "hom". Did you mean "home"?',
  ],
  [
    () => defineMdp({ gamma: 1, start: 1, transitions: [{ state: 0, action: 0, next: 1 }] }),
    'start state "1" is terminal',
  ],
  [
    () => defineMdp({ gamma: 1, start: 0, transitions: [{ state: 0, action: 0, next: 1, rewrad: 1 }] }),
    'Did you mean "reward"?',
  ],
  [() => maze({ layout: "S..\n.G" }), "ragged: row 2 has 2 cells"],
  [() => maze({ layout: "S?G" }), 'Row 1 of the maze has "?"'],
  [() => maze({ layout: "..G" }), "no start"],
  [() => maze({ layout: `SG${".".repeat(100_000)}` }), "the limit is 100000"],
  [() => solvePolicy(mdpOf(0.9, "a x b", "b y c"), { a: "y", b: "y" }), 'The policy in state "a"'],
])("bad input is refused: %#", (make, message) => {
  expect(make).toThrow(message);
});

test.each(["\n    S.#\r\n    ..G  \r\n\r\n", "s . #\n. . g", "S.#/..G", ["S #", "..G"]])(
  "a maze typed as %j is the same maze",
  (layout) => {
    expect(maze({ layout }).model).toEqual(maze({ layout: ["S.#", "..G"] }).model);
  },
);

test("Q-learning finds the optimal Q, also with masks and time limits", async () => {
  const loop = { ...mdpOf(0.5, "a x b 1 -1", "a y a 1 -3", "b y a 1 -2"), maxSteps: 3 };
  for (const env of [maze(), loop]) {
    const { actionValues } = await qLearning({ env, epsilon: 0.5, steps: 50_000 });
    const exact = solveOptimal(env).actionValues;
    expectClose(
      exact
        .flatMap((row, state) =>
          row.map((value, action) => (value === -Infinity ? 0 : value - actionValues[state][action])),
        )
        .map(Math.abs)
        .reduce((most, miss) => Math.max(most, miss)),
      0,
      1e-6,
    );
  }
});
