import { discrete, evaluate, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, drift, numbers, wrap } from "../../test/support/envs.js";
import { linearPolicy } from "../../test/support/internals.js";

const policy = await linearPolicy(discrete(2), [0, 1]);

test("F30: short episodes are not favoured", async () => {
  const env = counter({ maxSteps: 100, change: (result, { copy }) => ({ ...result, terminated: copy === 0 }) });
  expect(await evaluate({ policy, env, episodes: 10, envs: 2 })).toMatchObject({ episodes: 10, meanReturn: 50.5 });
});

test("F31: an episode that never ends is cut, and counted", async () => {
  const result = await evaluate({ policy, env: counter({ maxSteps: undefined }), episodes: 3, greedy: true });
  expect(result).toMatchObject({ meanLength: 10_000, cutEpisodes: 3 });
});

test("F35: other spaces are refused, showing both", async () => {
  await expect(evaluate({ policy, env: counter({ observationSpace: numbers(5) }) })).rejects.toThrow(
    /box\(1\).*box\(5\)/,
  );
  await expect(evaluate({ policy, env: counter({ actionSpace: discrete(3) }) })).rejects.toThrow(
    /discrete\(2\).*discrete\(3\)/,
  );
});

test("F28: the episodes are not those of training, also with the same seed", async () => {
  const draws = [];
  const env = wrap(drift(), ({ reset }, { random }) => ({ reset: () => draws.push(random()) && reset() }));
  const trained = await train({ env, algorithm: "reinforce", steps: 1, seed: 1 });
  await evaluate({ policy: trained.policy, env, seed: 1 });
  expect(new Set(draws).size).toBe(trained.episodes + 100);
});

test("the result depends on the seed, and not on the number of copies", async () => {
  const play = (options) => evaluate({ policy: "random", env: drift(), ...options });
  expect(await play({ envs: 7 })).toEqual(await play({ envs: 1 }));
  expect(await play({ seed: 2 })).not.toEqual(await play({ seed: 1 }));
});

test("a plain function is scored, and held to the action space", async () => {
  const env = counter({ change: (result, { action }) => ({ ...result, reward: action }) });
  expect((await evaluate({ policy: ([count]) => count % 2, env })).meanReturn).toBe(1);
  await expect(evaluate({ policy: () => 2, env })).rejects.toThrow("a whole number from 0 to 1");
});

test("each copy is closed once, even if closing throws", async () => {
  let closed = 0;
  const env = wrap(counter(), () => ({ close: () => Promise.reject(new Error(`stuck ${++closed}`)) }));
  await expect(evaluate({ policy, env, envs: 2 })).rejects.toThrow("close() threw: stuck 1");
  expect(closed).toBe(2);
});
