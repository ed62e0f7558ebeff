// What is learned within a budget, beside published results. Usage: node bench/quality.js [NAME…]
import { evaluate, loadEnv, train } from "policygrad";
import { python } from "../scripts/python.js";
import { printTable } from "./measure.js";

const HOPPER = { envs: 8, rolloutSteps: 256, epochs: 10, learningRate: { from: 4e-4, to: 0 }, entropyCoefficient: 0 };

// The budget counts calls of `step`, so it is spent sooner with `actionRepeat`. Built-ins use their tuned options.
const TASKS = [
  { name: "cartpole", budget: 1e5, published: 500 },
  { name: "pendulum", budget: 1e5, published: -172 },
  { name: "acrobot", budget: 1e6, published: -74 },
  { name: "mountain-car", budget: 1e6, published: -110 },
  { name: "mountain-car-continuous", budget: 2e4, published: 88 },
  { name: "gym:LunarLander-v3", budget: 1e6, published: 242, options: { gamma: 0.999, lambda: 0.98, workers: 2 } },
  { name: "gym:InvertedPendulum-v5", budget: 1e6, published: 963, options: { workers: 2 } },
  { name: "gym:Hopper-v5", budget: 1e6, published: 2400, options: { ...HOPPER, workers: 2 } },
];

const wanted = process.argv.slice(2);
const rows = [];
for (const { name, budget, published, options = {} } of TASKS.filter(
  (task) => wanted.length === 0 || wanted.includes(task.name),
)) {
  const env = await loadEnv(name, name.startsWith("gym:") ? { python: python("tests") } : {});
  const { envs, rolloutSteps, actionRepeat } = (await train({ env, ...options, steps: 1 })).options;
  // Whole batches, so that the last one does not pass the budget.
  const steps = Math.floor(budget / actionRepeat / (envs * rolloutSteps)) * envs * rolloutSteps;
  const runs = [];
  for (const seed of [1, 2, 3]) {
    const { policy } = await train({ env, ...options, steps, seed });
    const play = async (greedy) => (await evaluate({ policy, env, greedy, seed, workers: options.workers })).meanReturn;
    runs.push({ greedy: await play(true), sampled: await play(false) });
  }
  const spread = (field) => {
    const values = runs.map((run) => run[field]);
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    return `${mean.toFixed(1)} (${Math.min(...values).toFixed(0)} to ${Math.max(...values).toFixed(0)})`;
  };
  rows.push([name, budget.toLocaleString("en"), published, spread("greedy"), spread("sampled")]);
}
printTable("Mean return over seeds 1 to 3", ["", "Steps", "Published", "Greedy", "Sampled"], rows);
