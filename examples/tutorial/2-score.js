// The score ∇log π, and the gradient that one episode gives.
import { createAgent, exactGradient, rewardToGo } from "policygrad";
import { maze } from "policygrad/envs";

const [UP, DOWN, LEFT, RIGHT] = [0, 1, 2, 3];
const env = maze();
const agent = await createAgent({ env, hidden: [], bias: false });
const firstState = (vector) => Array.from(vector.slice(0, 4), (value) => value.toFixed(4)).join(" ");

console.log("score of up:", firstState(agent.score(0, UP)));

const episode = await agent.replay([UP, DOWN, LEFT, RIGHT, UP]);
const { loss, gradient } = agent.surrogate([episode], [rewardToGo(episode.rewards, env)]);
console.log("loss:", loss.toFixed(6));
console.log("this episode:", firstState(gradient));
console.log("true gradient:", firstState(await exactGradient(env, agent)));
