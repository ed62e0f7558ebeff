// Boxes of three axes through the bridge. POLICYGRAD_PYTHON names a Python that has Gymnasium.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { dict, discrete, evaluate, loadEnv } from "policygrad";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { policygrad, ROOT, scratch } from "./support/command.js";
import { python } from "./support/readers.js";

const project = () => scratch({ "screen_envs.py": readFileSync(join(ROOT, "test/support/python/screen_envs.py")) });

describe.skipIf(!python)("a Box of three axes", () => {
  test.each([
    ["grid", { height: 7, width: 7, channels: 3 }],
    ["grid", { height: 30, width: 6, channels: 2, first: true, dtype: "float32" }],
    ["image", { height: 31, width: 27, channels: 3 }],
    ["image", { height: 28, width: 28, channels: 4, first: true }],
  ])("is a %s with its channels last, and text is left out: %o", async (type, envOptions) => {
    process.chdir(project());
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    onTestFinished(() => [process.chdir(ROOT), warn.mockRestore()]);
    const { height, width, channels } = envOptions;
    const env = await loadEnv("gym:screen_envs:Screen-v0", { envOptions });
    expect(env.observationSpace).toEqual(dict({ lives: discrete(9), view: { type, width, height, channels } }));
    expect(warn.mock.calls).toEqual([[expect.stringContaining("does not see observation.mission")]]);
    const seen = [];
    const policy = ({ view, lives }, { mask }) => seen.push([[...view], lives, mask]) && 1;
    await evaluate({ env, policy, episodes: 1 });
    const cells = Array.from({ length: height * width * channels }, (_, index) => index % 251);
    expect(seen).toEqual(new Array(3).fill([cells, 7, [0, 1]]));
  });

  test("stays flat for a run that was stored so, which evaluates, resumes and can be fine-tuned", async () => {
    const folder = project();
    cpSync(join(ROOT, "test/fixtures/version-1/flat-board"), join(folder, "run"), { recursive: true });
    const result = async (line) => (await policygrad(folder, `${line} --json --python ${python}`)).result();
    const env = "gym:screen_envs:Board-v0";
    for (const line of ["eval run", `eval run/policy.safetensors --env ${env}`])
      expect((await result(`${line} --greedy`)).meanReturn).toBe(1);
    expect((await result("resume run --steps 5000")).meanReturn).toBeGreaterThan(0.8);
    expect((await result(`train ${env} --start-from run --steps 1 --rollout-steps 8`)).meanReturn).toBeGreaterThan(0.8);
  });
});
