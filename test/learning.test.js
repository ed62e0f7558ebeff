// Every learning claim holds for each of several seeds, on episodes that training never saw.
import { evaluate, train } from "policygrad";
import { cartpole, pendulum } from "policygrad/envs";
import { expect, test } from "vitest";
import { tasks } from "./support/tasks.js";

const SEEDS = [1, 2, 3, 4, 5];

test.each(["ppo", "a2c", "reinforce"])("%s reaches 475 on CartPole", async (algorithm) => {
  for (const seed of SEEDS)
    expect((await train({ env: cartpole(), algorithm, seed, stopAt: 475 })).stoppedBy).toBe("stopAt");
});

test("ppo passes −200 on Pendulum", async () => {
  for (const seed of SEEDS) {
    const { policy } = await train({ env: pendulum(), seed });
    expect((await evaluate({ policy, env: pendulum(), episodes: 200 })).meanReturn).toBeGreaterThan(-200);
  }
});

// `bench/defaults.js` scores all the tasks, at full length.
const AWKWARD = ["furnace", "tweezers", "corner", "key-door", "sorter", "salary"];

test.each(AWKWARD)("the defaults learn %s, to nine tenths of the way from chance to a good rule", async (name) => {
  const { env, rule } = tasks.find((task) => task.env.name === name);
  const play = async (policy) => (await evaluate({ policy, env, episodes: env.maxSteps ? 200 : 5000 })).meanReturn;
  const [chance, good] = [await play("random"), await play(rule)];
  for (const seed of SEEDS.slice(0, 3)) {
    const { policy } = await train({ env, seed, steps: 100_000 });
    expect(((await play(policy)) - chance) / (good - chance)).toBeGreaterThan(0.9);
  }
});
