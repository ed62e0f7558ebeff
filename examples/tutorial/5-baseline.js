// Subtracting the mean of the other episodes finds a difference of 1 between rewards of 10001 and 10000.
import { createAgent, meanBaselines, rewardToGo, subtract } from "policygrad";
import { offsetBandit } from "policygrad/envs";

const env = offsetBandit();
for (const baseline of [false, true]) {
  const chances = [];
  for (let seed = 1; seed <= 8; seed++) {
    const agent = await createAgent({ env, seed, hidden: [], bias: false, learningRate: 1 });
    for (let update = 0; update < 200; update++) {
      const episodes = await agent.sample(16);
      const returns = episodes.map(({ rewards }) => rewardToGo(rewards, env));
      const weights = baseline ? meanBaselines(returns).map((mean, index) => subtract(returns[index], mean)) : returns;
      agent.step(agent.surrogate(episodes, weights).gradient);
    }
    chances.push((await agent.policy()).probabilities(0)[0].toFixed(1));
  }
  console.log(`${baseline ? "with" : "without"} a baseline, π(better) = ${chances.join(" ")}`);
}
