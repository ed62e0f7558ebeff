import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { evaluate, loadEnv, train } from "policygrad";
import { expect, test } from "vitest";
import { policygrad, ROOT, run, scratch } from "./support/command.js";
import { counter } from "./support/envs.js";

const env = pathToFileURL(join(ROOT, "test/support/faulty.js"));

test.each(["ppo", "reinforce"])("%s gives the same bits and metrics on any number of workers", async (algorithm) => {
  const outcome = async (workers) => {
    const metrics = [];
    const options = { algorithm, workers, envs: 7, steps: 3000, actionRepeat: 2 };
    const { policy } = await train({ env, ...options, onReport: (report) => metrics.push(report.metrics) });
    return [policy.toBytes(), metrics, await evaluate({ env, policy, workers })];
  };
  const alone = await outcome(0);
  for (const workers of [1, 3]) expect(await outcome(workers)).toEqual(alone);
});

test.each([
  ["throw", /copy [13], step 5: step\(\) threw: boom.*faulty.js:\d+/s],
  ["exit", /copy [13]: its worker exited with code 7/],
  ["loop", /copy [13]: its worker is stuck: it did not return within 1 s/],
  ["hang", /copy [13], step 5: in step\(\), it did not return within 1 s/],
  ["stray", /copies \d to \d: its worker failed: boom.*faulty.js:\d+/s],
])("F37, F38: a worker's fault (%s) fails the run, and lets the program end", async (fault, message) => {
  const program = `import { train } from "policygrad";
    await train({ env: new URL("${env}"), envOptions: { fault: "${fault}" }, envs: 4, workers: 2, stepTimeout: 1 })
      .catch((error) => console.log(error.message, error.cause?.stack));`;
  expect(await run(process.execPath, ["--input-type=module", "-e", program], { cwd: ROOT })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(message),
  });
});

test("a promise that never settles is timed out with no workers too", async () => {
  await expect(train({ env, envOptions: { fault: "hang" }, stepTimeout: 0.1 })).rejects.toThrow(
    "copy 1, step 5: in step(), it did not return",
  );
});

test("so is a create that never settles", async () => {
  await expect(train({ env: counter({ create: () => new Promise(() => {}) }), stepTimeout: 0.1 })).rejects.toThrow(
    "copy 0: in create(), it did not return",
  );
});

test("aborting ends a run whose worker is stuck", async () => {
  const result = await train({
    env,
    envOptions: { fault: "loop" },
    workers: 1,
    stepTimeout: "none",
    signal: AbortSignal.timeout(2000),
  });
  expect(result.stoppedBy).toBe("signal");
});

test("workers need a module, and never run one in place of a definition that was changed", async () => {
  await expect(train({ env: counter(), workers: 2 })).rejects.toThrow("pass env: new URL");
  const loaded = await loadEnv(env);
  await expect(train({ env: { ...loaded, create: (context) => loaded.create(context) }, workers: 2 })).rejects.toThrow(
    "pass env: new URL",
  );
});

test("what a worker prints stays out of --json", async () => {
  const noisy = `import { discrete } from "policygrad";
    console.log("loading");
    export default { name: "noisy", observationSpace: discrete(1), actionSpace: discrete(2),
      create: () => ({ reset: () => 0, step: () => ({ observation: 0, reward: 1, terminated: true }) }) };`;
  const { lines, stderr } = await policygrad(
    scratch({ "noisy.ts": noisy }),
    "train noisy.ts --workers 2 --steps 1 --json",
  );
  expect([lines().length, stderr]).toEqual([2, "loading\n".repeat(3)]);
});
