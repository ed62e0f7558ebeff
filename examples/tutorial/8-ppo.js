// Several steps on each batch, with a weight that drops to 0 once an action's probability has moved far enough.
import { createAgent, evaluate, generalizedAdvantages } from "policygrad";
import { cartpole } from "policygrad/envs";

const CLIP_RANGE = 0.2;
const env = cartpole();
const normalized = { normalizeObservations: true, normalizeRewards: true };
const agent = await createAgent({ env, hidden: [32], optimizer: "adam", learningRate: 0.005, ...normalized });
for (let update = 0; update < 80; update++) {
  const episodes = await agent.sample(16);
  for (let epoch = 0; epoch < 10; epoch++) await agent.fitValues(episodes);
  const advantages = agent
    .trajectories(episodes)
    .map((one) => generalizedAdvantages(one, { gamma: 0.99, lambda: 0.95 }));
  const before = episodes.map((episode) => agent.logProbabilities(episode));
  for (let epoch = 0; epoch < 5; epoch++) {
    const weights = episodes.map((episode, index) =>
      agent.logProbabilities(episode).map((now, step) => {
        const [ratio, advantage] = [Math.exp(now - before[index][step]), advantages[index][step]];
        const clipped = advantage > 0 ? ratio > 1 + CLIP_RANGE : ratio < 1 - CLIP_RANGE;
        return clipped ? 0 : ratio * advantage;
      }),
    );
    agent.step(agent.surrogate(episodes, weights).gradient);
  }
}
console.log("mean return:", (await evaluate({ policy: await agent.policy(), env })).meanReturn);
