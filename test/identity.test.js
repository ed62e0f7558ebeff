// Sweeps, workers and resumed runs all notice when the environment is no longer the same.
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { evaluate, loadPolicy, resume, sweep, train } from "policygrad";
import { expect, onTestFinished, test } from "vitest";
import { fingerprintOf } from "../src/node/envs/fingerprint.js";
import { policygrad, scratch } from "./support/command.js";
import { noServer, startServer, startWorker } from "./support/queue.js";
import { python } from "./support/readers.js";

/** One step, which pays `PAY[action]`. `head` defines PAY. */
const bandit = (head) => `${head}
  import { defineEnv, discrete } from "policygrad";
  export default defineEnv({
    name: "bandit", observationSpace: discrete(1), actionSpace: discrete(2),
    create: () => ({ reset: () => 0, step: (action) => ({ observation: 0, reward: PAY[action], terminated: true }) }),
  });`;
const FROM_DATA = bandit(`import { readFileSync } from "node:fs";
  const PAY = JSON.parse(readFileSync(new URL("./pay.json", import.meta.url), "utf8"));`);
const fingerprint = (folder, env = "env.js") => fingerprintOf({ env: join(folder, env), envOptions: {} });

test("B4: a sweep trains new trials after an edit to a data file, and not after a move", async () => {
  const files = { "env.js": FROM_DATA, "pay.json": "[1, 1]" };
  const folder = scratch(files);
  const request = {
    env: join(folder, "env.js"),
    options: { steps: 1, hidden: [] },
    seeds: 1,
    out: join(folder, "out"),
  };
  expect(await fingerprint(scratch(files))).toBe(await fingerprint(folder));
  expect((await sweep(request)).ranking[0].score).toBe(1);
  writeFileSync(join(folder, "pay.json"), "[5, 5]");
  expect((await sweep(request)).ranking[0].score).toBe(5);
});

test("B4: an edit to a linked package shows, even where random play never meets it", async () => {
  const folder = scratch({
    "game/env.js": bandit('import { PAY } from "rules";'),
    "rules/package.json": '{ "name": "rules", "type": "module", "main": "index.js" }',
    "rules/index.js": "export const PAY = [0, 1, 2];",
  });
  mkdirSync(join(folder, "game/node_modules"));
  symlinkSync(join(folder, "rules"), join(folder, "game/node_modules/rules"), "junction");
  const before = await fingerprint(folder, "game/env.js");
  writeFileSync(join(folder, "rules/index.js"), "export const PAY = [0, 1, 3];");
  expect(await fingerprint(folder, "game/env.js")).not.toBe(before);
});

test.skipIf(noServer)(
  "B4, C11: a worker with an old data file is refused, and its copies have their own indices",
  async () => {
    const env = FROM_DATA.replace("create: () =>", "create: ({ index }) =>").replace(
      "terminated: true",
      "terminated: true, metrics: { index }",
    );
    const project = (pay) => scratch({ "env.js": env, "pay.json": pay });
    const server = await startServer();
    const worker = await startWorker(project("[1, 1]"), server.url, "env.js");
    onTestFinished(() => Promise.all([worker.stop(), server.stop()]));
    const line = `train env.js --envs 2 --episodes-per-update 2 --steps 1 --json --queue ${server.url}`;
    const [same, edited] = await Promise.all(["[1, 1]", "[5, 5]"].map((pay) => policygrad(project(pay), line)));
    // The learner may open two copies each for training, evaluation and rating.
    expect(same.lines()[0]).toMatchObject({ meanReturn: 1, metrics: { index: 6 } });
    expect(edited.stderr).toContain("a different version of the environment");
  },
);

test("an environment that does not repeat keeps its fingerprint", async () => {
  const folder = scratch({ "env.js": bandit("const PAY = [Math.random(), 1];") });
  expect(await fingerprint(folder)).toBe(await fingerprint(folder));
});

test.skipIf(!python)("B4: an edit to a Python module shows, even where random play never meets it", async () => {
  const module = (pay) => `import gymnasium as gym
class E(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return 0, {}
    def step(self, action): return 0, [0, 1, ${pay}][action], True, False, {}
gym.register("E-v0", E)`;
  const of = (pay) =>
    fingerprintOf({ env: "gym:own:E-v0", envOptions: {}, folder: scratch({ "own.py": module(pay) }) });
  expect(new Set([await of(2), await of(2), await of(3)]).size).toBe(2);
});

test.each([
  ["its code", "env.js", bandit("const PAY = [1, 0];"), "its code is not the same"],
  ["its data", "pay.json", "[1, 0]", "the same episodes give other returns"],
])("B5: after an edit to %s, resume says so, and scores the best policy afresh", async (_, file, text, sign) => {
  const folder = scratch({ "env.js": FROM_DATA, "pay.json": "[0, 10]" });
  const [env, out, notices] = [join(folder, "env.js"), join(folder, "run"), []];
  const onNotice = (notice) => notices.push(notice);
  const first = await train({ env, out, steps: 8192, hidden: [8], evalEvery: 2048, evalEpisodes: 300 });
  await resume(out, { onNotice });
  expect([first.best.meanReturn > 7, notices]).toEqual([true, [expect.stringContaining("has finished")]]);

  writeFileSync(join(folder, file), text);
  const { best } = await resume(out, { steps: 12_288, onNotice });
  const policy = await loadPolicy(readFileSync(join(out, "best.safetensors")));
  expect(notices).toContainEqual(expect.stringContaining(sign));
  expect(best.meanReturn).toBeCloseTo((await evaluate({ env, policy, episodes: 2000 })).meanReturn, 0.8);
});
