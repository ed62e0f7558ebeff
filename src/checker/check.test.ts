import { box, check } from "policygrad";
import * as builtIns from "policygrad/envs";
import { expect, test } from "vitest";
import { counter, drift, wrap } from "../../test/support/envs.js";

const altered = (fields) => wrap(drift(), ({ step }) => ({ step: (action) => ({ ...step(action), ...fields() }) }));

function sharing() {
  let count = 0;
  const reset = () => {
    count = 0;
    return [0];
  };
  return counter({
    create: () => ({ reset, step: (action) => ({ observation: [++count], reward: action, terminated: false }) }),
  });
}

test.each([
  [
    "error",
    /observation\[1\] reached .* outside its space, which is from -1 to 1/,
    { ...drift(), observationSpace: box({ low: [-99, -1], high: [99, 1] }) },
  ],
  ["error", /a flat array of 2 numbers/, altered(() => ({ observation: [1] }))],
  ["error", /reward is NaN/, altered(() => ({ reward: NaN }))],
  ["error", /Math.random was called/, altered(() => ({ reward: Math.random() }))],
  ["error", /same seed and actions gave a different episode\./, altered(() => ({ reward: performance.now() }))],
  ["error", /allows none/, wrap(drift(), () => ({ actionMask: () => [0, 0, 0] }))],
  ["error", /never ended/, { ...altered(() => ({ terminated: false })), maxSteps: undefined }],
  ["error", /share state/, sharing()],
  [
    "warning",
    /depends on the ones before it/,
    counter({ change: (result, { step, action }) => ({ ...result, reward: step + action }) }),
  ],
  ["warning", /reward never changed: it was 0/, altered(() => ({ reward: 0 }))],
  [
    "warning",
    /observation never changed/,
    wrap(
      altered(() => ({ observation: [0, 0] })),
      ({ reset }) => ({ reset: () => reset().fill(0) }),
    ),
  ],
])("it finds, as a lone %s, that %s", async (severity, problem, env) => {
  const { ok, findings } = await check({ env, episodes: 10 });
  expect(findings).toMatchObject([
    { severity, problem: expect.stringMatching(problem), fix: expect.stringMatching(/\w/) },
  ]);
  expect(ok).toBe(severity === "warning");
});

test("it gives the return of a random policy", async () => {
  const result = await check({
    env: counter({ change: (step, { action }) => ({ ...step, reward: action }) }),
    episodes: 2000,
    seconds: 100,
  });
  expect(result).toMatchObject({ findings: [], episodes: 2000, meanLength: 3, meanReturn: expect.closeTo(1.5, 1) });
});

test.each(Object.entries(builtIns))("the built-in %s passes", async (_, make) => {
  expect((await check({ env: make(), episodes: 20 })).ok).toBe(true);
});
