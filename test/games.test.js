// The built-in games, learned on several seeds. `bench/games.js` trains each at full length.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { evaluate, train } from "policygrad";
import {
  asteroids,
  chase,
  connectFour,
  connectFourGrid,
  paddle,
  snake,
  sokoban,
  ticTacToe,
  tMaze,
} from "policygrad/envs";
import { expect, test } from "vitest";
import { policygrad, ROOT, scratch } from "./support/command.js";
import { headForFood, lookahead, losingLines, runAtPrey } from "./support/rivals.js";

const SEEDS = [1, 2];
const score = async (env, policy) => (await evaluate({ env, policy, episodes: 500 })).meanReturn;

test("random tic-tac-toe has its known odds: 737 to 363 wins in 1260", async () => {
  const { returns } = await evaluate({ env: ticTacToe(), policy: "random", opponent: "random", episodes: 40_000 });
  const first = returns.filter((_, episode) => episode % 2 === 0);
  const share = (result) => first.filter((found) => found === result).length / first.length;
  expect([share(1), share(-1)]).toEqual([expect.closeTo(737 / 1260, 1.7), expect.closeTo(363 / 1260, 1.7)]);
});

test("self-play makes tic-tac-toe unbeatable from either seat", async () => {
  for (const seed of SEEDS)
    expect(losingLines((await train({ env: ticTacToe(), seed })).policy, ticTacToe())).toEqual([]);
});

test("Connect Four's rules agree with a second reading of them, and a little self-play beats chance", async () => {
  const env = connectFour();
  expect((await evaluate({ env, policy: lookahead, opponent: "random", episodes: 500 })).winRate).toBeGreaterThan(0.9);
  for (const seed of [1, 2, 3]) {
    const { policy } = await train({ env, seed, steps: 170_000 });
    const { winRate } = await evaluate({ env, policy, opponent: "random", greedy: true, episodes: 500 });
    expect(winRate, `seed ${seed}`).toBeGreaterThan(0.9);
  }
});

test("Connect Four on the bare board has the same rules", async () => {
  const returns = async (env) =>
    (await evaluate({ env, policy: lookahead, opponent: lookahead, episodes: 200 })).returns;
  expect(await returns(connectFourGrid())).toEqual(await returns(connectFour()));
});

// These runs are a small part of the default length. The marks are several times the return of random play.
test.each([
  ["sokoban", sokoban(), 40_000, 2],
  ["asteroids", asteroids(), 100_000, 12],
  ["paddle", paddle(), 50_000, 1.5],
])("%s is soon played far better than by chance", async (_, env, steps, mark) => {
  for (const seed of SEEDS) {
    const { policy } = await train({ env, seed, steps });
    expect((await evaluate({ env, policy, episodes: 100 })).meanReturn).toBeGreaterThan(mark);
  }
});

test("the T-maze is solved with memory, and stays at chance without", async () => {
  for (const seed of [1, 2, 3])
    expect(await score(tMaze(), (await train({ env: tMaze(), seed })).policy)).toBeGreaterThan(0.95);
  expect(await score(tMaze(), (await train({ env: tMaze(), memory: 0 })).policy)).toBeCloseTo(0.5, 0.8);
});

test.each([
  ["snake", snake(), headForFood, 1e6],
  ["chase", chase(), runAtPrey, 2e6],
])("%s beats its written rule", async (_, env, rule, steps) => {
  const mark = await score(env, rule);
  for (const seed of SEEDS) expect(await score(env, (await train({ env, seed, steps })).policy)).toBeGreaterThan(mark);
});

test("the command trains a user's game on workers, against a rule, and plays matches", async () => {
  const folder = scratch({
    "game.ts": readFileSync(join(ROOT, "examples/boxes/env.ts")),
    "rules.ts": readFileSync(join(ROOT, "examples/boxes/rules.ts")),
    "first.ts": "export default (_: unknown, { mask }: { mask: number[] }) => mask.indexOf(1);",
  });
  const line = "train game.ts --steps 150000 --hidden 32 --json --out";
  const { winRate, rating } = (await policygrad(folder, `${line} self`)).result();
  expect((await policygrad(folder, `${line} shared --workers 2`)).result()).toMatchObject({ winRate, rating });
  expect((await policygrad(folder, `${line} drilled --opponent first.ts`)).result().meanReturn).toBeGreaterThan(0.5);
  expect((await policygrad(folder, "resume drilled --steps 160000 --json")).result().meanReturn).toBeGreaterThan(0.5);

  const match = async (opponent) =>
    (await policygrad(folder, `eval self --episodes 1000 --json --opponent ${opponent}`)).result();
  expect((await match("random --greedy")).winRate).toBeGreaterThan(0.7);
  expect((await match("self/policy.safetensors")).meanReturn).toBeCloseTo(0, 0.5);
  expect(await policygrad(folder, "eval self --opponent nobody")).toMatchObject({ status: 2 });
});
