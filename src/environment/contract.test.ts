import { box, defineEnv, discrete, EnvironmentError, train } from "policygrad";
import { expect, test } from "vitest";
import { counter, wrap } from "../../test/support/envs.js";

const failure = (env) =>
  train({ env, envs: 4, steps: 1000 }).then(
    () => undefined,
    (error) => error,
  );
const atStep7 = (alter) =>
  counter({ change: (result, { copy, step }) => (copy === 2 && step === 7 ? alter(result) : result) });

test.each([
  ["F17", { reward: NaN }, "reward is NaN, but it must be a finite number"],
  ["F17", { reward: undefined }, "reward is undefined"],
  ["F17", { reward: "1" }, 'reward is "1"'],
  ["F17", { observation: [Infinity] }, "observation[0] is Infinity"],
  ["F17", { metrics: { speed: NaN } }, "metrics.speed is NaN"],
  ["F18", { observation: [] }, "must be a flat array of 1 numbers. Its length is 0"],
  ["F18", { observation: [1, 2] }, "observation is [1, 2]"],
  ["F18", { observation: [[1]] }, "observation[0] is [1]"],
  ["F18", { terminated: undefined, done: true }, "In place of done, set terminated"],
  ["F18", { truncate: true }, 'Did you mean "truncated"?'],
  ["F18", { truncated: "no" }, 'truncated is "no"'],
])("%s: a step with %o is refused, with its copy and step", async (_, fields, message) => {
  const error = await failure(atStep7((result) => ({ ...result, ...fields })));
  expect(error).toBeInstanceOf(EnvironmentError);
  expect(error.message).toContain('Environment "counter", copy 2, step 7');
  expect(error.message).toContain(message);
});

test("F37: a user's own error is kept, and every copy is closed", async () => {
  const boom = new Error("boom");
  let closed = 0;
  for (const alter of [
    () => Promise.reject(boom),
    () => {
      throw boom;
    },
  ]) {
    const error = await failure(wrap(atStep7(alter), () => ({ close: () => closed++ })));
    expect(error.message).toMatch(/copy 2, step 7.*step\(\) threw: boom/);
    expect(error.cause).toBe(boom);
  }
  expect(closed).toBe(8);
});

test.each([
  [{ maxStep: 5 }, 'unknown field "maxStep". Did you mean "maxSteps"?'],
  [{ gama: 0.9 }, 'unknown field "gama". Did you mean "gamma"?'],
  [{ maxSteps: 0 }, "maxSteps is 0"],
  [{ name: undefined }, "name is undefined"],
  [{ create: undefined }, "create is undefined"],
  [{ actionSpace: 3 }, "actionSpace is 3, but it must be a space"],
])("a definition with %o is refused", (fields, message) => {
  expect(() => defineEnv({ ...counter(), ...fields })).toThrow(message);
});

test.each([
  [() => discrete(0), "n is 0"],
  [() => discrete(1e9), "from 1 to 1000000"],
  [() => box({ low: 0, high: 1 }), "shape is undefined"],
  [() => box({ low: [0, 0], high: [1] }), "a flat list of 2 numbers"],
  [() => box({ low: [2], high: [1] }), "no number lies from 2 to 1"],
  [() => box({ low: 0, high: 1, shape: [1e5, 1e5] }), "the size is 10000000000"],
])("a space that makes no sense is refused: %#", (make, message) => {
  expect(make).toThrow(message);
});
