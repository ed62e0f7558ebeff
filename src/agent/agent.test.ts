import * as fc from "fast-check";
import {
  actionFeatures,
  box,
  createAgent,
  dict,
  discrete,
  dynamicsLogProbability,
  exactGradient,
  rewardToGo,
  solvePolicy,
  train,
} from "policygrad";
import { maze, shortCorridor } from "policygrad/envs";
import { expect, test } from "vitest";
import { counter, drift, numbers } from "../../test/support/envs.js";
import { mdpOf, randomMdp } from "../../test/support/mdps.js";
import { expectClose, finiteDifferences } from "../../test/support/numbers.js";
import { RandomStream } from "../base/random.js";

const LINEAR = { hidden: [], bias: false };
const scatter = (agent, seed) => {
  const { random } = new RandomStream(seed);
  agent.parameters = agent.parameters.map(() => random.uniform(-0.8, 0.8));
  return agent;
};

test("the maze episode has its known returns, loss and gradient", async () => {
  const agent = await createAgent({ env: maze(), ...LINEAR, learningRate: 0.5 });
  const episode = await agent.replay([0, 1, 2, 3, 0]);
  expect(episode).toMatchObject({ observations: [0, 2, 0, 0, 1], terminated: true });
  const returns = rewardToGo(episode.rewards, agent);
  expectClose(returns, [0.81450625, 0.857375, 0.9025, 0.95, 1], 1e-12);
  const { loss, gradient } = agent.surrogate([episode], [returns]);
  const expected = [
    0.147755, -0.666752, 0.235748, 0.283248, 0.75, -0.25, -0.25, -0.25, -0.214344, 0.643031, -0.214344, -0.214344, 0, 0,
    0, 0,
  ];
  expectClose([loss, gradient, agent.logProbability(episode)], [6.272124, expected, 5 * Math.log(1 / 4)], 1e-6);
  agent.step(gradient);
  expectClose(
    agent.parameters,
    expected.map((slope) => slope / 2),
    1e-6,
  );
});

test("a linear softmax over action features has the score φ(s, a) − Σ π(b|s) φ(s, b)", async () => {
  const agent = await createAgent({
    env: counter({ observationSpace: actionFeatures({ actions: 2, features: 2 }) }),
    ...LINEAR,
    initialParameters: [Math.log(3), 0],
  });
  // The preferences are log 3 and 0, so π = (3/4, 1/4), and the mean of φ is (3/4, 3).
  expectClose(agent.score([1, 2, 0, 6], 1), [0 - 3 / 4, 6 - 3]);
});

test.each([true, false])("a linear Gaussian has the score (a − φᵀθ) φ / σ² (learnStd: %s)", async (learnStd) => {
  const env = counter({ observationSpace: numbers(2), actionSpace: numbers(1) });
  const agent = await createAgent({ env, ...LINEAR, learnStd, initialParameters: [1, -1, Math.log(2)] });
  // The mean is 3 − 1 = 2, so z = (6 − 2) / 2.
  expectClose(agent.score([3, 1], [6]), [3, 1, learnStd ? 2 * 2 - 1 : 0]);
});

test.each([
  ["a box", numbers(3), discrete(3)],
  ["a choice", discrete(5), box({ low: [0, 0], high: [1, 8] })],
  [
    "action features",
    dict({ rows: actionFeatures({ actions: 3, features: 2 }), shared: numbers(2), mode: discrete(2) }),
    discrete(3),
  ],
  ["mixed parts", dict({ a: numbers(2), b: discrete(3) }), dict({ aim: numbers(1), fire: discrete(2) })],
])("the score is the gradient of log π, by finite differences, on %s", async (_, observationSpace, actionSpace) => {
  const widths = fc.array(fc.integer({ min: 1, max: 9 }), { maxLength: 2 });
  const property = fc.asyncProperty(widths, fc.boolean(), fc.nat(), async (hidden, bias, seed) => {
    const { random } = new RandomStream(seed);
    const draw = (space) => {
      if (space.type === "dict")
        return Object.fromEntries(Object.entries(space.spaces).map(([key, part]) => [key, draw(part)]));
      return space.type === "discrete"
        ? random.int(space.n)
        : Array.from({ length: space.low?.length ?? 6 }, () => random());
    };
    const agent = scatter(await createAgent({ env: counter({ observationSpace, actionSpace }), hidden, bias }), seed);
    const [observation, action] = [draw(observationSpace), draw(actionSpace)];
    const score = agent.score(observation, action);
    const logProbability = (parameters) =>
      Object.assign(agent, { parameters }).logProbability({ observations: [observation], actions: [action] });
    expectClose(
      score,
      finiteDifferences(logProbability, agent.parameters, 2 ** -8),
      1e-3 * Math.max(1, ...score.map(Math.abs)),
    );
  });
  await fc.assert(property, { numRuns: 15 });
});

test("the exact gradient of a network is that of its exact J", async () => {
  const mdp = randomMdp(1);
  const agent = scatter(await createAgent({ env: mdp, hidden: [3] }), 1);
  const [gradient, start] = [await exactGradient(mdp, agent), agent.parameters];
  const objective = async (index, by) =>
    solvePolicy(mdp, await Object.assign(agent, { parameters: start.with(index, start[index] + by) }).policy())
      .objective;
  for (const [index, slope] of gradient.entries())
    expectClose(slope, ((await objective(index, 0.01)) - (await objective(index, -0.01))) / 0.02, 2e-4);
});

test("a sampled action keeps its log-probability through scaling, clipping and a user's hands", async () => {
  const agent = await createAgent({ env: drift({ continuous: true, length: 100 }), scaleActions: true, std: 2 });
  const [episode] = await agent.sample(1);
  expect(Math.max(...episode.actions.flat().map(Math.abs))).toBeGreaterThan(100);
  expectClose(
    agent.logProbabilities(episode),
    episode.actions.map(([action]) => -((action / 200) ** 2) / 2 - Math.log(2 * Math.sqrt(2 * Math.PI))),
  );
});

test("the dynamics' share of log p(τ) sums over states that look alike", async () => {
  const coin = mdpOf(1, "a toss a 0.25 0", "a toss end 0.75 1");
  const [long] = (await (await createAgent({ env: coin })).sample(200)).filter(({ rewards }) => rewards.length === 3);
  expectClose(dynamicsLogProbability(coin, long), Math.log(0.25 * 0.25 * 0.75));
  const episode = await (await createAgent({ env: shortCorridor() })).replay([1, 0, 1]);
  expect([
    dynamicsLogProbability(shortCorridor(), episode),
    dynamicsLogProbability(shortCorridor(), { ...episode, actions: [1, 1, 1] }),
  ]).toEqual([0, -Infinity]);
});

test("train follows a user's own estimator, and checks it", async () => {
  const options = { env: maze(), algorithm: "reinforce", steps: 500, entropyCoefficient: 0, ...LINEAR };
  const { policy } = await train({
    ...options,
    estimator: (trajectories) => trajectories.map(({ rewards }) => rewards.map(() => 0)),
  });
  expect(policy.parameters).toEqual(new Float32Array(16));
  await expect(train({ ...options, estimator: (trajectories) => trajectories.map(() => [NaN]) })).rejects.toThrow(
    "weights[0] is [NaN]",
  );
});

test("misuse is refused", async () => {
  const agent = await createAgent({ env: mdpOf(1, "a x b", "b y c"), ...LINEAR });
  await expect(agent.replay([0, 1, 0])).rejects.toThrow("ended after 2 of the 3 actions");
  await expect(agent.replay([1])).rejects.toThrow("one that the mask allows");
  expect(() => agent.step([1])).toThrow("a flat list of 6 finite numbers: actor.0.weight 3×2");
  expect(() => agent.score(0, 0)).toThrow("mask is undefined");
  const episode = await agent.replay([0, 1]);
  expect(() => agent.trajectories([{ ...episode, rewards: [1] }])).toThrow("rewards[1] is undefined");
  await expect(createAgent({ env: maze(), steps: 5 })).rejects.toThrow('Unknown agent option "steps"');
  await expect(train({ env: maze(), initialParameters: [1, 2] })).rejects.toThrow("Option initialParameters is [1, 2]");
});

test("A18: calls that overlap take their turns, and one that cannot wait is refused", async () => {
  const [together, apart] = [await createAgent({ env: drift() }), await createAgent({ env: drift() })];
  const sampling = Promise.all([together.sample(3), together.sample(5)]);
  expect(() => together.score([0, 0], 1)).toThrow("Await that call first");
  expect(await sampling).toEqual([await apart.sample(3), await apart.sample(5)]);
  expect(together.score([0, 0], 1)).toEqual(apart.score([0, 0], 1));
});

test("A19: an agent that normalises sees the observations that it is given before it has played", async () => {
  const open = () => createAgent({ env: drift(), hidden: [], normalizeObservations: true });
  // At the uniform policy, the score of a weight is its input times (1 − ⅓) for the chosen action.
  expectClose([...(await open()).score([3, -6], 0)].slice(0, 4), [2, -1, -1, -4]);
  // These normalise to −1 and 1.
  const episode = {
    observations: [
      [1000, 5],
      [1002, 5],
    ],
    actions: [0, 0],
  };
  expectClose([...(await open()).surrogate([episode], [[0, 3]]).gradient].slice(0, 3), [2, -1, -1]);
});
