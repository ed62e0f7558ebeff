// The commands for students, and the tutorial's scripts.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { policygrad, ROOT, run, scratch } from "./support/command.js";
import { expectClose } from "./support/numbers.js";

const WALK = `gamma: 0.9
start: { home: 1 }
transitions: # a state with no rows of its own is terminal
  - { state: home, action: walk, next: work, probability: 0.8, reward: 1 }
  - { state: home, action: walk, next: home, probability: 0.2, reward: 0 }
  - { state: home, action: wait, next: home, probability: 1, reward: 0.05 }
`;

test("solve gives the values of a typed MDP", async () => {
  const { optimal, uniform } = (await policygrad(scratch({ "walk.yaml": WALK }), "solve walk.yaml --json")).result();
  // Walking: V = 0.8 + 0.9 · 0.2 · V. Uniform: V = 0.425 + 0.9 · 0.6 · V.
  expectClose([optimal.values.home, optimal.values.work, uniform.values.home], [0.8 / 0.82, 0, 0.425 / 0.46], 1e-12);
  expect(optimal.policy).toEqual({ home: "walk" });
});

test("names stay as they were typed", async () => {
  const rows = [
    ["01", "1.0"],
    ["1.0", "no"],
    ["no", "__proto__"],
    ["__proto__", "null"],
  ];
  const text = `\ufeffgamma: 1\r\nstart: 01\r\ntransitions:\r\n${rows.map(([state, next]) => `- {state: ${state}, action: 1e3, next: ${next}, reward: 1_000}\r\n`).join("")}`;
  const { optimal } = (await policygrad(scratch({ "odd.yml": text }), "solve odd.yml --json")).result();
  expect(Object.entries(optimal.values)).toEqual([
    ["01", 4000],
    ["1.0", 3000],
    ["no", 2000],
    ["__proto__", 1000],
    ["null", 0],
  ]);
  expect(optimal.policy["01"]).toBe("1e3");
});

test("solve draws a maze as arrows, and refuses what is not an MDP", async () => {
  const folder = scratch({ "hook.txt": "..G\n.##\n..S\n", "bad.json": '{ "gamma": 0.9,\n"start": [' });
  expect((await policygrad(folder, "solve hook.txt")).stdout).toMatch(/→ → G.*\n↑ # #.*\n↑ ← ←/);
  expect(await policygrad(folder, "solve cartpole")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("not a finite MDP"),
  });
  expect((await policygrad(folder, "solve bad.json")).stderr).toMatch(/bad.json, line \d/);
});

test("an MDP file trains with its own gamma and masks, up to its optimal value", async () => {
  const folder = scratch({ "commute.yaml": readFileSync(join(ROOT, "examples/commute.yaml")) });
  await policygrad(folder, "train commute.yaml --steps 50000 --out run");
  expect(JSON.parse(readFileSync(join(folder, "run/run.json"))).options.gamma).toBe(0.9);
  const { optimal, trained } = (await policygrad(folder, "solve commute.yaml --policy run --json")).result();
  expectClose(trained.objective, optimal.objective, 0.02 * optimal.objective);
  expect((await policygrad(folder, "eval run")).status).toBe(0);
});

test("compare prints both tables", async () => {
  const { stdout } = await policygrad(ROOT, "compare examples/commute.yaml --batches 20 --seeds 2 --steps 2000");
  expect(stdout).toMatch(/variance +bias +angle.*whole return.*GAE.*exact J.*Q-learning/s);
});

const printed = async (name) => (await run(process.execPath, [`examples/tutorial/${name}.js`], { cwd: ROOT })).stdout;

test.each([
  ["1-trajectory", /p\(τ\) = 1\/1024\nJ ≈ 0.7[23]\d ± 0.002; exactly 0.729367/],
  ["2-score", /0.7500 -0.2500 -0.2500 -0.2500\nloss: 6.272124\n.* 0.1478 -0.6668 0.2357 0.2832\n.* 0.0294 -0.0294/],
  ["3-reinforce", /J = 0.9[45]/],
  ["5-baseline", /without.* 0.0.*\nwith a baseline, π\(better\) =( 1.0){8}/],
])("the tutorial's %s prints what it claims", async (name, pattern) => {
  expect(await printed(name)).toMatch(pattern);
});

test("the tutorial's 4-reward-to-go shows less variance", async () => {
  const [whole, toGo] = [...(await printed("4-reward-to-go")).matchAll(/variance (\d+)/g)].map(([, variance]) =>
    Number(variance),
  );
  expect(toGo).toBeLessThan(whole / 2);
});

test.each(["6-critic", "7-gae", "8-ppo"])("the tutorial's %s solves CartPole", async (name) => {
  expect(Number((await printed(name)).split(":")[1])).toBeGreaterThan(475);
});
