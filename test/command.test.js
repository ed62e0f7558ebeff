import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { loadPolicy, train } from "policygrad";
import { cartpole } from "policygrad/envs";
import { expect, test } from "vitest";
import { policygrad, ROOT, run, scratch } from "./support/command.js";

const REACH = readFileSync(join(ROOT, "examples/reach.ts"), "utf8");
const withStep = (code) => REACH.replace("step(action) {", `step(action) { ${code};`);
const optionsOf = (run) => JSON.parse(readFileSync(join(run, "run.json"))).options;

test("a TypeScript file trains with nothing installed beside it, and its run evaluates after a move", async () => {
  const folder = scratch({ "game/reach.ts": REACH });
  const trained = await policygrad(join(folder, "game"), "train ./reach.ts --steps 3e4");
  expect(trained.stdout).toContain("policygrad eval runs/reach-1");
  expect(trained.stdout).not.toContain("\x1b");
  renameSync(join(folder, "game"), join(folder, "moved"));
  const result = (await policygrad(folder, "eval moved/runs/reach-1 --greedy --episodes 50 --json")).result();
  expect(result).toMatchObject({ type: "result", episodes: 50, standardError: expect.any(Number) });
  expect(result.meanReturn).toBeGreaterThan(0.9);

  const file = "moved/runs/reach-1/policy.safetensors";
  expect(await policygrad(folder, `eval ${file}`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--env"),
  });
  expect((await policygrad(folder, `eval ${file} --env moved/reach.ts`)).stdout).toMatch(/mean return 0\.9/);
});

test("the command and the library give the same weights, and a built-in's policy needs no --env", async () => {
  const folder = scratch();
  await policygrad(folder, "train cartpole --steps 3000 --seed 4 --out run");
  const saved = await loadPolicy(readFileSync(join(folder, "run/policy.safetensors")));
  const { policy } = await train({ env: cartpole(), steps: 3000, seed: 4 });
  expect(saved.toData().parameters).toEqual(policy.toData().parameters);
  expect((await policygrad(folder, "eval run/policy.safetensors")).stdout).toContain("cartpole, 100 episodes");
});

test("--json prints only JSON, whatever the environment prints", async () => {
  const noisy = `console.log("loading");\n${withStep('if (position === 3) process.stdout.write("at 3")')}`;
  const { lines, stderr } = await policygrad(scratch({ "reach.ts": noisy }), "train reach.ts --steps 4096 --json");
  expect(lines().map((line) => line.type)).toEqual(["report", "report", "result"]);
  expect(Object.keys(lines()[2])).toEqual(
    expect.arrayContaining("steps episodes seconds stepsPerSecond meanReturn backend threads out".split(" ")),
  );
  expect(stderr).toMatch(/loading.*at 3/s);
});

test("F32: --env-option reaches the environment as YAML, and comes back with the run", async () => {
  const factory = `import { discrete } from "policygrad";
    export default ({ pay, list }) => ({ name: "paid", observationSpace: discrete(1), actionSpace: discrete(2),
      create: () => ({ reset: () => 0, step: () => ({ observation: 0, reward: pay + list[1], terminated: true }) }) });`;
  const folder = scratch({ "paid.mjs": factory });
  await policygrad(folder, "train paid.mjs --env-option pay=1e3 --env-option list=[1,2] --steps 1 --out run");
  const earned = async (flags) => (await policygrad(folder, `eval run --json${flags}`)).result().meanReturn;
  expect([await earned(""), await earned(" --env paid.mjs"), await earned(" --env-option pay=5")]).toEqual([
    1002, 1002, 7,
  ]);
});

test.each([
  [
    "options.yaml",
    "\ufeff# tuned\r\nlearningRate:\u00a01e-3\r\nsteps: 1_000\r\nhidden: [8, 4]\r\nbias: no\r\ngamma: 0.5\r\n",
  ],
  [
    "options.json",
    '{ // tuned\n\t"learningRate": 1e-3, "steps": 1e3, /* small */ "hidden": [8, 4], "bias": false, "gamma": 0.5,\n}',
  ],
])("F40, F41: %s is read as people type it, and flags override it", async (name, text) => {
  const folder = scratch({ [name]: text });
  await policygrad(
    folder,
    `train cartpole --config ${name} --gamma 0.9 --clip-range 0.2..0 --no-normalize-rewards --out run`,
  );
  expect(optionsOf(join(folder, "run"))).toMatchObject({
    learningRate: 0.001,
    steps: 1000,
    hidden: [8, 4],
    bias: false,
    gamma: 0.9,
    clipRange: { from: 0.2, to: 0 },
    normalizeRewards: false,
  });
});

test.each([
  ["train cartpole --gama 0.9", 2, "Did you mean --gamma?"],
  ["train cartpole --learning-rate abc", 2, 'learningRate is "abc"'],
  ["train cartpole --config typo.yaml", 2, 'typo.yaml, line 2: Unknown option "gama". Did you mean "gamma"?'],
  ["train cartpole --config twice.yaml", 2, "twice.yaml, line 2"],
  ["train cartpole --config missing.yaml", 2, "There is no option file missing.yaml"],
  ["train cartpole --hidden 100000,100000", 2, "the limit is 2 GiB"],
  ["train cartpol", 2, 'Did you mean "cartpole"?'],
  ["train ./missing.ts", 2, "There is no environment file ./missing.ts"],
  ["train broken.ts", 1, /Could not load broken.ts.*broken.ts, line 1/s],
  ["train empty.ts", 1, "export default defineEnv"],
  ["train throws.ts", 1, /copy 0, step 1: step\(\) threw: boom.*at .*throws.ts:\d+/s],
  ["train nan.ts", 1, "copy 0, step 1: from step(), observation[1] is NaN"],
  ["eval missing", 2, "There is no run folder or policy file missing"],
  ["eval typo.yaml", 1, "not a safetensors file"],
])("%s fails with status %d, and leaves no run", async (line, status, message) => {
  const folder = scratch({
    "typo.yaml": "steps: 5\ngama: 0.9\n",
    "twice.yaml": "steps: 5\nsteps: 6\n",
    "broken.ts": "export default {{",
    "empty.ts": "export const size = 3;",
    "throws.ts": withStep('throw new Error("boom")'),
    "nan.ts": withStep("target = NaN"),
  });
  const outcome = await policygrad(folder, line);
  expect(outcome.stderr).toMatch(message);
  expect(outcome.status).toBe(status);
  expect(existsSync(join(folder, "runs")) ? readdirSync(join(folder, "runs")) : []).toEqual([]);
});

test("F42: a run never overwrites another", async () => {
  const folder = scratch();
  mkdirSync(join(folder, "run"));
  await policygrad(folder, "train cartpole --steps 1 --out run");
  const before = readFileSync(join(folder, "run/policy.safetensors"));
  expect((await policygrad(folder, "train cartpole --steps 1 --seed 2 --out run")).status).toBe(2);
  expect(readFileSync(join(folder, "run/policy.safetensors"))).toEqual(before);
  await Promise.all([1, 2, 3].map(() => policygrad(folder, "train cartpole --steps 1")));
  expect(readdirSync(join(folder, "runs"))).toEqual(["cartpole-1", "cartpole-2", "cartpole-3"]);
});

test("F39: Ctrl+C saves the policy, with status 130", async () => {
  const folder = scratch();
  const onOutput = (child) => child.killed || child.kill("SIGINT");
  const { status, result } = await policygrad(folder, "train cartpole --steps 1e12 --json --out run", { onOutput });
  expect([status, result().stoppedBy]).toEqual([130, "signal"]);
  expect((await policygrad(folder, "eval run")).status).toBe(0);
});

test("an environment that fails late leaves its last good policy", async () => {
  const folder = scratch({ "late.ts": `let calls = 0;\n${withStep('if (++calls > 9000) throw new Error("late")')}` });
  expect((await policygrad(folder, "train late.ts --out run")).stderr).toContain("last good policy");
  expect((await policygrad(folder, "eval run --episodes 5")).status).toBe(0);
});

test("envs lists the built-ins, and help shows each option with its default", async () => {
  expect((await policygrad(ROOT, "envs")).stdout).toMatch(/cartpole +box\(4\) +discrete\(2\)/);
  expect((await policygrad(ROOT, "train --help")).stdout).toMatch(
    /--gamma <x\|x\.\.y>\s+The discount \(default: 0.99\)/,
  );
});

test.each([
  ['setTimeout(() => { throw new Error("stray"); })', /outside any step: stray.*run so far is in run/s],
  ['Promise.reject(new Error("stray"))', /outside any step: stray/],
  ["process.exit(0)", /called process.exit/],
])("an environment that runs %s fails the run in words", async (code, message) => {
  const folder = scratch({ "stray.ts": `let calls = 0;\n${withStep(`if (++calls === 9000) ${code}`)}` });
  expect(await policygrad(folder, "train stray.ts --steps 1e9 --out run")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(message),
  });
});

test("F43: a thousand more updates, or 100,000 more predictions, keep no more memory", async () => {
  const outcome = await run(process.execPath, ["--expose-gc", "test/support/growth.js"], { cwd: ROOT });
  expect(outcome.result()).toEqual({
    updates: expect.toSatisfy((bytes) => bytes < 1e6),
    predictions: expect.toSatisfy((bytes) => bytes < 2e5),
  });
});
