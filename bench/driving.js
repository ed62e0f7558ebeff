// The share of 500 unseen roads that a trained driver finishes, for seeds 1 to 5.
import { evaluate, train } from "policygrad";
import { driving } from "policygrad/envs";
import { printTable } from "./measure.js";

const rows = [];
for (const [algorithm, continuous] of [
  ["ppo", false],
  ["reinforce", false],
  ["ppo", true],
]) {
  const env = driving({ continuous });
  const shares = [];
  for (let seed = 1; seed <= 5; seed++) {
    const { policy } = await train({ env, algorithm, seed });
    shares.push((100 * (await evaluate({ policy, env, episodes: 500 })).metrics.finished).toFixed(1));
  }
  rows.push([continuous ? `${algorithm}, continuous` : algorithm, ...shares]);
}
printTable("Percentage of roads finished", ["", "Seed 1", "2", "3", "4", "5"], rows);
