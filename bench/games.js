// Trains each built-in game on its tuned options, and sets it against a search or a written rule.
// Usage: node bench/games.js [NAME…] [--seeds 3] [--options JSON]
import { parseArgs } from "node:util";
import { evaluate, train } from "policygrad";
import * as envs from "policygrad/envs";
import { headForFood, lookahead, losingLines, runAtPrey } from "../test/support/rivals.js";
import { figure, printTable } from "./measure.js";

const builtIns = { ...envs };
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seeds: { type: "string", default: "3" }, options: { type: "string", default: "{}" } },
});
const play = (env, policy, more) => evaluate({ env, policy, episodes: 2000, ...more });
const beside = (rule) => async (env, policy) => ({
  Return: (await play(env, policy)).meanReturn,
  "The rule's": (await play(env, rule)).meanReturn,
});

const measures = {
  ticTacToe: (env, policy) => ({ "Lines lost": losingLines(policy, env).length }),
  async connectFour(env, policy) {
    const wins = async (opponent, randomOpening) =>
      100 * (await play(env, policy, { opponent, randomOpening, greedy: true })).winRate;
    return { "% won against random": await wins("random", 4), "% won against lookahead": await wins(lookahead, 4) };
  },
  tMaze: async (env, policy) => ({ "% solved": 100 * (await play(env, policy)).meanReturn }),
  snake: beside(headForFood),
  chase: beside(runAtPrey),
};

for (const name of positionals.length > 0 ? positionals : Object.keys(measures)) {
  const env = builtIns[name]();
  const rows = [];
  for (let seed = 1; seed <= Number(values.seeds); seed++) {
    const { policy, seconds } = await train({ env, seed, ...JSON.parse(values.options) });
    rows.push({ Seed: seed, Seconds: seconds, ...(await measures[name](env, policy)) });
  }
  printTable(
    env.name,
    Object.keys(rows[0]),
    rows.map((row) => Object.values(row).map(figure)),
  );
}
