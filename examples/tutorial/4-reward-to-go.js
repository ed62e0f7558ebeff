// Leaving out the rewards that came before an action keeps the mean, and lowers the variance.
import { createAgent, rewardToGo, wholeReturn } from "policygrad";
import { shortCorridor } from "policygrad/envs";

const env = shortCorridor(); // every step costs 1, and γ = 1
const agent = await createAgent({ env, hidden: [], bias: false });
const episodes = await agent.sample(50_000);
for (const weigh of [wholeReturn, rewardToGo]) {
  const slopes = episodes.map((episode) => agent.surrogate([episode], [weigh(episode.rewards, env)]).gradient[1]);
  const mean = slopes.reduce((sum, slope) => sum + slope) / slopes.length;
  const variance = slopes.reduce((sum, slope) => sum + (slope - mean) ** 2, 0) / slopes.length;
  console.log(`${weigh.name}: mean ${mean.toFixed(1)} (truly 2), variance ${variance.toFixed(0)}`);
}
