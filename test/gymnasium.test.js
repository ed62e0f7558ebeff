// The bridge, on real Gymnasium. POLICYGRAD_PYTHON names a Python that has it: `node scripts/python.js tests` makes one.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { evaluate, loadEnv, train } from "policygrad";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { pick } from "../src/rollout/rollout-buffer.js";
import { policygrad, ROOT, run, scratch } from "./support/command.js";
import { openTrainer } from "./support/internals.js";

const python = process.env.POLICYGRAD_PYTHON;

/** A user's project, which is also the working directory for the length of the test. */
function project() {
  const folder = scratch({ "own_envs.py": readFileSync(join(ROOT, "test/support/python/own_envs.py")) });
  process.chdir(folder);
  onTestFinished(() => process.chdir(ROOT));
  return folder;
}

function survivors(folder) {
  return readFileSync(join(folder, "pids"), "utf8")
    .trim()
    .split("\n")
    .filter((pid) => {
      try {
        return process.kill(Number(pid), 0) && !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
      } catch {
        return false;
      }
    });
}

test("with no Python, it says what to do", async () => {
  const { status, stderr } = await policygrad(scratch(), "train gym:CartPole-v1 --python ./no-such-python");
  expect([status, stderr]).toEqual([2, expect.stringMatching(/Could not run Python.*--python PATH/)]);
});

describe.skipIf(!python)("Gymnasium", () => {
  test("F4, F21: a reset is no step, and NumPy's values and infinite bounds arrive unchanged", async () => {
    project();
    const env = await loadEnv("gym:own_envs:Counter-v0", { envOptions: { pay: 0.1 } });
    expect(env).toMatchObject({
      observationSpace: { low: [-Infinity], high: [Infinity] },
      actionSpace: { n: 3, start: -1 },
      maxSteps: 3,
    });
    const { trainer, rollout, collect } = await openTrainer(env, { envs: 1, rolloutSteps: 6 });
    await collect();
    await trainer.close();
    const { columns, segments } = rollout;
    expect([...pick(columns.observations, rollout.rows)]).toEqual([0, 1, 2, 0, 1, 2]);
    expect([...pick(columns.rewards, rollout.rows)]).toEqual(new Array(6).fill(Math.fround(0.1)));
    expect(segments.map(({ finalRow }) => columns.observations[finalRow])).toEqual([3, 3]);
  });

  test("F19: every space crosses in both directions, with masks from info", async () => {
    project();
    const env = await loadEnv("gym:own_envs:Mixed-v0");
    const policy = (observation, { mask }) => {
      expect(observation).toEqual({ z: [1, 2, 3, 255], b: { 0: -1, 1: [0.1] }, a: [6, 7] });
      expect(mask).toEqual({ pick: [0, 1, 1, 0, 0], switch: [0, 1, 1, 1] });
      return { pick: [2, 1], aim: [0.3, -2], switch: [1, 0] };
    };
    expect((await evaluate({ env, policy, episodes: 3 })).meanReturn).toBe(1);
    expect((await train({ env, steps: 500, envs: 2 })).meanReturn).toBe(1);
  });

  test("masks come from action_masks(), through wrappers", async () => {
    project();
    expect((await train({ env: "gym:own_envs:OneLegal-v0", steps: 1000 })).meanReturn).toBe(10);
  });

  test("F21: printing disturbs neither the exchange nor --json, and the run evaluates with its Python and options", async () => {
    const folder = project();
    const env = { POLICYGRAD_PYTHON: "" };
    const words = "train gym:own_envs:Counter-v0 --steps 1 --env-option pay=2 --json --out run --python".split(" ");
    const { lines, stderr } = await policygrad(folder, [...words, python], { env });
    expect(lines()).toMatchObject([{ metrics: { count: 3 } }, { meanReturn: 6 }]);
    expect(stderr).toMatch(/importing.*fifth\nraw/s);
    expect((await policygrad(ROOT, ["eval", join(folder, "run"), "--json"], { env })).result().meanReturn).toBe(6);
    expect(survivors(folder)).toEqual([]);
  });

  test.each([
    ["throw", /copy \d, step 5.*step\(\) threw: ValueError: boom.*own_envs.py", line \d+, in step/s],
    ["exit", /copy [01], step 5.*Python exited with code 7/],
    ["loop", /copy [01], step 5.*did not return within 2 s/],
    ["old", /step 5.*it must return \(observation, reward, terminated, truncated, info\)/],
    ["none", /step 5.*the reward is None/],
    ["nan", /copy \d, step 5.*observation\[0\] is NaN/],
    ["shape", /copy \d, step 5.*has shape \(2,\)/],
  ])("F37, F38: a fault (%s) fails the run, and leaves no process", async (fault, message) => {
    const folder = project();
    const { status, stderr } = await policygrad(
      folder,
      `train gym:own_envs:Counter-v0 --env-option fault=${fault} --envs 4 --workers 2 --step-timeout 2`,
    );
    expect(stderr).toMatch(message);
    expect([status, survivors(folder)]).toEqual([1, []]);
  });

  test.each(["SIGINT", "SIGKILL"])("%s in mid-step leaves no process", async (signal) => {
    const folder = project();
    const onOutput = (child, { stderr }) => stderr.includes("raw") && !child.killed && child.kill(signal);
    await policygrad(folder, "train gym:own_envs:Counter-v0 --env-option fault=loop", { onOutput });
    await vi.waitFor(() => expect(survivors(folder)).toEqual([]), 10_000);
  });

  test.each([
    ["gym:CartPol-v1", /Did you mean: `CartPole`/],
    ["gym:own_envs:Counter-v0 --env-option fault=text", /Text.*is not supported/],
    ["gym:own_envs:Counter-v0 --env-option size=1", /unexpected keyword argument 'size'/],
    ["gym:missing:Thing-v0", /No module named 'missing'/],
  ])("%s is refused, saying why", async (words, message) => {
    const { status, stderr } = await policygrad(project(), `train ${words}`);
    expect([status > 0, stderr]).toEqual([true, expect.stringMatching(message)]);
  });

  test("a Python with no Gymnasium is named", async () => {
    const folder = scratch();
    await run(python, ["-m", "venv", "--without-pip", folder]);
    await expect(loadEnv("gym:CartPole-v1", { python: join(folder, "bin/python") })).rejects.toThrow(
      "pip install gymnasium",
    );
  });

  test.each(["LunarLander-v3", "Hopper-v5"])(
    "%s gives the same bits in any number of processes, and improves",
    async (id) => {
      const env = await loadEnv(`gym:${id}`);
      const [one, three] = [await train({ env, steps: 30_000 }), await train({ env, steps: 30_000, workers: 3 })];
      expect(three.policy.toBytes()).toEqual(one.policy.toBytes());
      const [chance, trained] = await Promise.all(["random", one.policy].map((policy) => evaluate({ env, policy })));
      expect(trained.meanReturn).toBeGreaterThan(chance.meanReturn + 3 * chance.standardError);
    },
  );
});
