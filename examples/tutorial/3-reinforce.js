// REINFORCE: sample, weigh, step.
import { createAgent, solvePolicy, wholeReturn } from "policygrad";
import { maze } from "policygrad/envs";

const env = maze();
const agent = await createAgent({ env, hidden: [], bias: false, learningRate: 0.5 });
for (let update = 0; update < 500; update++) {
  const episodes = await agent.sample(16);
  const weights = episodes.map(({ rewards }) => wholeReturn(rewards, env));
  agent.step(agent.surrogate(episodes, weights).gradient);
}
console.log(`J = ${solvePolicy(env, await agent.policy()).objective.toFixed(2)}, of at most 0.95`);
