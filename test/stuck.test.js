// An environment that blocks the command's main thread.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { policygrad, scratch } from "./support/command.js";
import { readLog } from "./support/runs.js";

/** Copy 1 does what the variable FAULT says at its step 100, which is in the fourth update. */
const ENV = `import { execSync } from "node:child_process";
import { writeSync } from "node:fs";
import { box, defineEnv, discrete } from "policygrad";
function spin() {
  writeSync(2, "stuck\\n");
  for (;;);
}
const FAULTS = {
  loop: spin,
  async: () => Promise.resolve().then(spin),
  native: () => execSync("while kill -0 $PPID; do sleep 0.1; done", { stdio: "ignore" }),
  exit: () => process.exit(7),
};
let copies = 0;
export default defineEnv({
  name: "sticky",
  observationSpace: box({ low: [0], high: [1] }),
  actionSpace: discrete(2),
  maxSteps: 10,
  create({ random }) {
    const fault = copies++ === 1 && FAULTS[process.env.FAULT];
    let steps = 0;
    return {
      reset: () => [random.uniform(0, 1)],
      step: (action) => (++steps === 100 && fault ? fault() : { observation: [0.5], reward: action, terminated: false }),
    };
  },
});`;
const TRAIN = "train env.js --envs 2 --rollout-steps 32 --hidden 4 --steps 512 --eval-every none --checkpoint-every 0";
const PLACE = 'error: Environment "sticky", copy 1, step 100 (step 10 of its episode): in step(), it ';

async function stick(fault, flags, signal) {
  const folder = scratch({ "env.js": ENV });
  const onOutput = (child, { stderr }) => signal && stderr === "stuck\n" && !child.killed && child.kill(signal);
  const result = await policygrad(folder, `${TRAIN} --out run ${flags}`, { env: { FAULT: fault }, onOutput });
  return { folder, ...result };
}

async function expectResumable(folder) {
  expect(readLog(join(folder, "run")).map((row) => Number(row.steps))).toEqual([64, 128, 192]);
  await Promise.all([policygrad(folder, "resume run"), policygrad(folder, `${TRAIN} --out whole`)]);
  const [resumed, whole] = ["run", "whole"].map((run) => readFileSync(join(folder, run, "policy.safetensors")));
  expect(resumed).toEqual(whole);
}

test.each(["SIGINT", "SIGTERM"])("B11: %s ends a step that loops for ever", async (signal) => {
  const { folder, status, stderr } = await stick("loop", "--step-timeout none", signal);
  expect(stderr).toContain(`${PLACE}was still running 2 s after the signal to stop.`);
  expect(status).toBe(130);
  await expectResumable(folder);
});

test.each(["loop", "async"])("B11: --step-timeout ends a step (%s), and shows the loop's line", async (fault) => {
  const { folder, status, stderr } = await stick(fault, "--step-timeout 1");
  expect(stderr).toContain(`${PLACE}did not return within 1 s.`);
  expect(stderr).toMatch(/It was stopped\n +at .*spin .*env\.js:\d/);
  expect(stderr).not.toContain("debugger");
  expect([status, readdirSync(join(folder, "run")).filter((name) => name.startsWith("."))]).toEqual([1, []]);
});

test("B11: a step that is blocked in native code is killed", async () => {
  const { folder, status, stderr } = await stick("native", "--step-timeout 1");
  expect([status, stderr]).toEqual([null, expect.stringContaining("Copy 1 of the environment has been stuck")]);
  await expectResumable(folder);
});

test("B11: an exit in the middle of a step saves what no timed save has", async () => {
  const { folder, status } = await stick("exit", "--checkpoint-every 1000");
  expect([status, readLog(join(folder, "run")).length]).toEqual([7, 3]);
  expect(await policygrad(folder, "resume run")).toMatchObject({ status: 0 });
});
