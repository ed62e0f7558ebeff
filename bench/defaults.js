// Scores the default options on the tasks of test/support/tasks.js, from random play (0) to a good written rule (1).
// Usage: node bench/defaults.js [--seeds 5] [OPTIONS_JSON…], such as '{"algorithm":"a2c"}'. Each gets a column.
import { parseArgs } from "node:util";
import { evaluate, train } from "policygrad";
import { tasks } from "../test/support/tasks.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seeds: { type: "string", default: "5" } },
});
const variants =
  positionals.length > 0
    ? positionals.map((text) => JSON.parse(text))
    : ["ppo", "a2c", "reinforce"].map((algorithm) => ({ algorithm }));
const mean = (list) => list.reduce((sum, value) => sum + value, 0) / list.length;

const table = {};
for (const { env, rule } of tasks) {
  const play = async (policy) => (await evaluate({ policy, env, episodes: env.maxSteps ? 200 : 5000 })).meanReturn;
  const [chance, good] = [await play("random"), await play(rule)];
  table[env.name] = {};
  for (const [column, options] of variants.entries()) {
    const scores = [];
    for (let seed = 1; seed <= Number(values.seeds); seed++) {
      const { policy } = await train({ ...options, env, seed });
      scores.push(((await play(policy)) - chance) / (good - chance));
    }
    table[env.name][options.algorithm && positionals.length === 0 ? options.algorithm : column] =
      `${mean(scores).toFixed(2)} (worst ${Math.min(...scores).toFixed(2)})`;
  }
}
console.table(table);
