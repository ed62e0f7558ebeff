// A network in place of the table, and a learned value as the baseline.
import { createAgent, evaluate, rewardToGo, subtract } from "policygrad";
import { cartpole } from "policygrad/envs";

const env = cartpole();
const normalized = { normalizeObservations: true, normalizeRewards: true };
const agent = await createAgent({ env, hidden: [32], optimizer: "adam", learningRate: 0.01, ...normalized });
for (let update = 0; update < 100; update++) {
  const episodes = await agent.sample(16);
  const weights = agent
    .trajectories(episodes)
    .map(({ rewards, values, finalValue }) => subtract(rewardToGo(rewards, { gamma: 0.99, finalValue }), values));
  agent.step(agent.surrogate(episodes, weights).gradient);
  await agent.fitValues(episodes);
}
console.log("mean return:", (await evaluate({ policy: await agent.policy(), env })).meanReturn);
