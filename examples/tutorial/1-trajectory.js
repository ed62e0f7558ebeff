// The probability of a trajectory, and the objective J as a mean over sampled ones.
import { createAgent, dynamicsLogProbability, estimateObjective, solvePolicy } from "policygrad";
import { maze } from "policygrad/envs";

const [UP, DOWN, LEFT, RIGHT] = [0, 1, 2, 3];
const env = maze();
const agent = await createAgent({ env, hidden: [], bias: false }); // a table, uniform at first

const episode = await agent.replay([UP, DOWN, LEFT, RIGHT, UP]);
const logProbability = agent.logProbability(episode) + dynamicsLogProbability(env, episode);
console.log(`p(τ) = 1/${Math.round(Math.exp(-logProbability))}`);

const { mean, standardError } = estimateObjective(await agent.sample(10_000), env);
console.log(`J ≈ ${mean.toFixed(3)} ± ${standardError.toFixed(3)}; exactly ${solvePolicy(env).objective.toFixed(6)}`);
