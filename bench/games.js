// Trains each built-in game, and four others, and sets it against a search or a written rule.
// Usage: node bench/games.js [NAME…] [--seeds 3] [--options JSON]
import { parseArgs } from "node:util";
import { evaluate, train } from "policygrad";
import * as envs from "policygrad/envs";
import {
  followBall,
  headForFood,
  lookahead,
  losingLines,
  pushTowardGoals,
  runAtPrey,
  shootAndDodge,
} from "../test/support/rivals.js";
import { games as unseen } from "../test/support/unseen-games.js";
import { figure, mapValues, printTable } from "./measure.js";

const builtIns = {
  ...envs,
  ...mapValues(
    unseen,
    ({ env }) =>
      () =>
        env,
  ),
};
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { seeds: { type: "string", default: "3" }, options: { type: "string", default: "{}" } },
});
const play = (env, policy, more) => evaluate({ env, policy, episodes: 2000, ...more });
const beside =
  (rule, episodes = 2000) =>
  async (env, policy) => ({
    Return: (await play(env, policy, { episodes })).meanReturn,
    "The rule's": (await play(env, rule, { episodes })).meanReturn,
  });

async function matches(env, policy) {
  const wins = async (opponent) =>
    100 * (await play(env, policy, { opponent, randomOpening: 4, greedy: true })).winRate;
  return { "% won against random": await wins("random"), "% won against lookahead": await wins(lookahead) };
}

const measures = {
  ticTacToe: (env, policy) => ({ "Lines lost": losingLines(policy, env).length }),
  connectFour: matches,
  connectFourGrid: matches,
  tMaze: async (env, policy) => ({ "% solved": 100 * (await play(env, policy)).meanReturn }),
  snake: beside(headForFood),
  chase: beside(runAtPrey),
  sokoban: beside(pushTowardGoals),
  asteroids: beside(shootAndDodge),
  paddle: beside(followBall, 300),
  ...mapValues(unseen, ({ rule }) => beside(rule, 500)),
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
