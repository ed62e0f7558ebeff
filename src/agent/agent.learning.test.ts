import * as fc from "fast-check";
import { createAgent, discrete, estimateObjective, exactGradient, rewardToGo, train } from "policygrad";
import { maze } from "policygrad/envs";
import { expect, test } from "vitest";
import { counter, wrap } from "../../test/support/envs.js";
import { randomMdp } from "../../test/support/mdps.js";
import { expectClose, meanAndError } from "../../test/support/numbers.js";
import { RandomStream } from "../base/random.js";

const LINEAR = { hidden: [], bias: false };
const scatter = (agent, seed) => {
  const { random } = new RandomStream(seed);
  agent.parameters = agent.parameters.map(() => random.uniform(-0.8, 0.8));
  return agent;
};

test("without γᵗ, the estimator has the known mean, which is not ∇J", async () => {
  const agent = await createAgent({ env: maze(), ...LINEAR });
  const episodes = await agent.sample(100_000);
  const { gradient } = agent.surrogate(
    episodes,
    episodes.map(({ rewards }) => rewardToGo(rewards, agent)),
  );
  expectClose(
    gradient.slice(0, 8),
    [0.036468, -0.036468, -0.036468, 0.036468, 0.096929, -0.020154, -0.056622, -0.020154],
    0.006,
  );
  const { mean, standardError } = estimateObjective(episodes, agent);
  expectClose(mean, 0.729367, 4 * standardError);
});

// One plain step of `train` at a rate of 1 moves θ by the estimate, through the real collector and backward pass.
test.each([
  { returns: "total", baseline: "none" },
  { returns: "total", baseline: "mean" },
  { returns: "to-go", baseline: "none" },
  { returns: "to-go", baseline: "mean" },
])("the estimator %o has the exact gradient as its mean", async (estimator) => {
  const property = fc.asyncProperty(fc.nat(), fc.constantFrom(0.7, 1), async (first, gamma) => {
    const env = randomMdp(first, { gamma });
    const agent = scatter(await createAgent({ env, ...LINEAR }), first);
    const initialParameters = [...agent.parameters];
    const estimates = [];
    for (let seed = first; seed < first + 60; seed++) {
      const step = {
        preset: "textbook",
        algorithm: "reinforce",
        steps: 1,
        episodesPerUpdate: 400,
        learningRate: 1,
        discountGradient: true,
      };
      const { policy } = await train({ env, ...LINEAR, ...step, ...estimator, initialParameters, seed });
      estimates.push(policy.parameters.map((value, index) => value - initialParameters[index]));
    }
    const { means, errors } = meanAndError(estimates);
    for (const [index, slope] of (await exactGradient(env, agent)).entries())
      expectClose(means[index], slope, 4.5 * errors[index] + 1e-6);
  });
  await fc.assert(property, { numRuns: 5 });
});

test("the critic learns the values of the policy", async () => {
  const agent = await createAgent({ env: maze(), ...LINEAR });
  for (let batch = 0; batch < 300; batch++)
    await agent.fitValues(await agent.sample(50), { learningRate: 10 / (10 + batch) });
  expectClose(agent.trajectories([await agent.replay([0, 3])])[0].values, [0.729367, 0.806142], 0.01);
});

test("F11: an illegal action has no probability, entropy or gradient, even with a logit of 1e9", async () => {
  const mask = [true, false, true];
  const env = wrap(counter({ actionSpace: discrete(3), maxSteps: 1000 }), () => ({ actionMask: () => mask }));
  for (const logit of [5, 1e9]) {
    const options = { env, hidden: [], initialParameters: [0, 0, 0, 1, logit, 3] };
    const agent = await createAgent(options);
    expectClose((await agent.policy()).probabilities([0], { mask }), [0.119203, 0, 0.880797]);
    expectClose(agent.logProbability({ observations: [[0]], actions: [2], masks: [mask] }), -0.126928);
    expectClose(agent.score([0], 2, { mask }).slice(3), [-0.119203, 0, 0.119203]);
    expect((await agent.sample(500)).some(({ actions }) => actions.includes(1))).toBe(false);
    await train({ ...options, algorithm: "a2c", steps: 1, onReport: ({ entropy }) => expectClose(entropy, 0.365334) });
  }
});
