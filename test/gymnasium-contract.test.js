// What the bridge owes a Python environment beyond plain steps. POLICYGRAD_PYTHON names a Python that has Gymnasium.
import { readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { box, dict, evaluate, loadEnv, loadPolicy, multiDiscrete, resume, train } from "policygrad";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { writeOnnx } from "../src/export/onnx.js";
import { pythonSourceFiles } from "../src/node/gymnasium/gymnasium.js";
import { readEnvOptions } from "../src/options/env-options.js";
import { policygrad, ROOT, run, scratch } from "./support/command.js";

const python = process.env.POLICYGRAD_PYTHON;
const gym = (name) => `gym:bridge_envs:${name}-v0`;
const tiny = { steps: 8, envs: 2, rolloutSteps: 4 };

/** A user's project, which is also the working directory for the length of the test. */
function project(files) {
  const source = readFileSync(join(ROOT, "test/support/python/bridge_envs.py"));
  const folder = scratch({ "bridge_envs.py": source, ...files });
  process.chdir(folder);
  onTestFinished(() => process.chdir(ROOT));
  return folder;
}

/** The index of each copy that logged `word`. */
function logged(word) {
  const lines = readFileSync("log", "utf8").split("\n");
  return lines.flatMap((line) => (line.startsWith(`${word} `) ? [Number(line.split(" ")[1])] : [])).sort();
}

test.each([
  ["1.0", { $float: 1 }],
  ["1e3", { $float: 1000 }],
  ["1", 1],
  ["0.5", 0.5],
  ["None", null],
  ["(10,300)", { $tuple: [10, 300] }],
  [
    "{ a: [2., None], b: ((1,), 'x (1.0)') }",
    { a: [{ $float: 2 }, null], b: { $tuple: [{ $tuple: [1] }, "x (1.0)"] } },
  ],
  ["'None'", "None"],
  ["level (1.0)", "level (1.0)"],
  ["v1.0", "v1.0"],
])("C5: the option %s keeps its type for Python", async (text, value) => {
  expect(await readEnvOptions([`key=${text}`], { forPython: true })).toEqual({ key: value });
});

test("C11: no two open copies of a run have the same index, with those that evaluate and rate", async () => {
  const folder = scratch({
    "game.js": `import { appendFileSync } from "node:fs";
      import { ticTacToe } from "policygrad/envs";
      const log = (line) => appendFileSync("log", line + "\\n");
      const game = ticTacToe();
      export default { ...game, competitive: true, create(context) {
        log("open " + context.index);
        return Object.assign(game.create(context), { close: () => log("close " + context.index) });
      } };`,
  });
  const { status } = await policygrad(folder, "train ./game.js --steps 600 --envs 2 --workers 2 --eval-every 100");
  const open = new Set();
  let most = [];
  for (const line of readFileSync(join(folder, "log"), "utf8").trim().split("\n")) {
    const [word, index] = line.split(" ");
    expect(open.has(index)).toBe(word === "close");
    if (!open.delete(index)) open.add(index);
    if (open.size > most.length) most = [...open].sort();
  }
  expect([status, most]).toEqual([0, ["0", "1", "2", "3", "4", "5"]]);
});

test("wrappers are refused where they are malformed or would do nothing", async () => {
  await expect(train({ env: "gym:CartPole-v1", wrappers: ["Flatten"] })).rejects.toThrow("must be module:Class");
  await expect(train({ env: "cartpole", wrappers: ["a:B"] })).rejects.toThrow("wrappers would have no effect");
});

describe.skipIf(!python && !process.env.CI)("Gymnasium", () => {
  test("C1, C2: every form of mask is read in row-major order, and one that does not fit is refused", async () => {
    const cases = [
      ["MultiDiscrete([[2, 2], [2, 2]])", "(([1, 0], [0, 1]), ([1, 0], [1, 0]))", "10011010"],
      ["MultiDiscrete([[2, 3], [1, 2]])", "(([1, 0], [0, 1, 1]), ([1], [0, 1]))", "10011101"],
      ["MultiDiscrete([2, 2])", "np.array([[1, 1], [0, 1]])", "1101"],
      ["MultiDiscrete([2, 3])", "[True, False, False, True, True]", "10011"],
      // Gymnasium samples the first choice of a part that has none.
      ["MultiDiscrete([2, 3])", "([0, 0], [0, 1, 0])", "10010"],
      ["Tuple([Discrete(2), Box(0, 1), Discrete(3)])", "np.array([0, 1, 1, 0, 0])", "01100"],
      ["Tuple([Discrete(2), Discrete(2)])", "np.array([[0, 1], [1, 0]])", "0110"],
      ["Tuple([Discrete(2), Dict(a=Discrete(2))])", "(None, {'a': [0, 1]})", "1101"],
      ["MultiBinary([2, 2])", "np.int8([[0, 1], [2, 0]])", "10011110"],
      ["MultiBinary(2)", "[False, True, True, True]", "0111"],
      ["MultiBinary(3)", "np.array([True, False, True])", "111011"],
      ["MultiBinary(2)", "np.array([1.0, 0.0])", "ambiguous"],
      ["MultiDiscrete([2, 3])", "([1, 0, 0], [1, 1])", "has 3 entries"],
      ["MultiDiscrete([2, 2, 2])", "np.ones((2, 3))", "does not fit"],
      ["Dict(move=Discrete(2))", "{'moves': [0, 1]}", "does not fit"],
    ];
    const program = `
import numpy as np
from gymnasium.spaces import *
from gymnasium_spaces import *
def paths(space):
    if not is_composite(space): return [[]]
    return [[name, *rest] for name, key in children(space).items() for rest in paths(space[key])]
def leaves(space):
    return [Leaf(space, dict(path=path, offset=0, type="discrete")) for path in paths(space)]
for space, mask in [${cases.map(([space, mask]) => `(${space}, ${mask})`)}]:
    try: print(*flatten_mask(space, mask, leaves(space)).astype(int), sep="")
    except UsageError as error: print(repr(error))`;
    const { stdout } = await run(python, ["-B", "-c", program], { cwd: join(ROOT, "src/node/gymnasium") });
    expect(stdout.trim().split("\n")).toEqual(cases.map(([, , expected]) => expect.stringContaining(expected)));
  });

  test("C3: a mask in the observation is used", async () => {
    project();
    const envOptions = {
      actions: "Discrete(3)",
      observations: "Dict(action_mask=Box(0, 1, (3,), np.int8), observation=Discrete(1))",
      observation: "{'action_mask': np.int8([0, 1, 0]), 'observation': 0}",
    };
    const policy = vi.fn(() => 1);
    await evaluate({ env: gym("Given"), envOptions, policy, episodes: 1 });
    expect(policy.mock.calls[0][1].mask).toEqual([0, 1, 0]);
  });

  test("C4: an observation of the right size and the wrong shape is refused", async () => {
    project();
    const envOptions = { observations: "Box(0, 1, (4, 5, 3))", observation: "np.zeros((3, 4, 5))" };
    await expect(train({ env: gym("Given"), envOptions, ...tiny })).rejects.toThrow("has shape (3, 4, 5)");
  });

  test("C5: options keep their types, and wrappers their order, in train, eval and resume", async () => {
    const folder = project();
    const options = "--env-option a=1.0 --env-option b=None --env-option c=(10,300)";
    const wrappers = "--wrapper bridge_envs:add_three --wrapper bridge_envs:Double";
    const outcomes = [
      await policygrad(folder, `train ${gym("Keywords")} ${options} ${wrappers} --envs 1 --steps 1 --out run --json`),
      await policygrad(ROOT, `eval ${folder}/run --episodes 1 --json`),
      await policygrad(ROOT, `resume ${folder}/run --json`),
    ];
    for (const { stderr, result } of outcomes) {
      expect(stderr).toContain("keywords {'a': 1.0, 'b': None, 'c': (10, 300)}");
      expect(result().meanReturn).toBe((1 + 3) * 2);
    }
  });

  test("C6: a policy and its export give an integer Box and a MultiDiscrete as Python takes them", async () => {
    project();
    const { policy } = await train({ env: gym("Aim"), steps: 6000, rolloutSteps: 16, learningRate: 0.003 });
    const loaded = await loadPolicy(policy.toBytes());
    expect(loaded.act([-1, 1], { greedy: true })).toEqual({ amount: [7], move: [-1, 1] });
    writeFileSync("policy.onnx", writeOnnx(policy.toData()));
    const program = `import onnxruntime
print([x.tolist() for x in onnxruntime.InferenceSession("policy.onnx").run(None, {"observation": [[-1, 1]]})])`;
    expect((await run(python, ["-c", program])).stdout.trim()).toBe("[[[7]], [[-1, 1]]]");
  });

  test("C6: a run that was stored with no start and no integer still evaluates and resumes", async () => {
    project();
    const earlier = {
      name: "earlier",
      observationSpace: multiDiscrete([3, 3]),
      actionSpace: dict({ amount: box({ low: [0], high: [10] }), move: multiDiscrete([3, 3]) }),
      create: () => ({
        reset: () => [0, 2],
        step: ({ amount, move }) => {
          const miss = Math.abs(Math.round(amount[0]) - 7) + move[0] + 2 - move[1];
          return { observation: [0, 2], reward: 0 - miss, terminated: true };
        },
      }),
    };
    const { policy } = await train({ env: earlier, ...tiny, out: "run" });
    const env = await loadEnv(gym("Aim"));
    const [before, now] = await Promise.all([earlier, env].map((one) => evaluate({ env: one, policy, episodes: 20 })));
    expect(now.returns).toEqual(before.returns);
    expect((await resume("run", { env, steps: 16, onNotice() {} })).steps).toBe(16);
  });

  test.each(["NormalizeObservation", "NormalizeReward"])("C7: %s is refused by name, under others", async (name) => {
    project();
    const wrappers = [`gymnasium.wrappers:${name}`, "bridge_envs:Double"];
    await expect(loadEnv("gym:CartPole-v1", { wrappers })).rejects.toThrow(`wrapper ${name} keeps running statistics`);
  });

  test.each([
    ["none", undefined],
    ["throw", "boom"],
    ["close", "cannot close"],
  ])("C8, C11, C13: with the fault %s, every copy is closed and Python exits cleanly", async (fault, message) => {
    project();
    const error = await train({ env: gym("Logged"), envOptions: { fault }, ...tiny, envs: 3, workers: 2 }).then(
      () => undefined,
      (thrown) => thrown.message,
    );
    expect(error).toEqual(message && expect.stringContaining(message));
    // One more copy, in a process of its own, described the environment.
    expect(["open", "close"].map(logged)).toEqual(new Array(2).fill([0, 0, 1, 2]));
    expect(logged("exit")).toHaveLength(3);
  });

  test.each(["SIGINT", "SIGKILL"])("C8: after %s in mid-step, every copy is closed", async (signal) => {
    const onOutput = (child, { stderr }) => stderr.includes("sleeping") && !child.killed && child.kill(signal);
    await policygrad(project(), `train ${gym("Logged")} --env-option fault=sleep --envs 2`, { onOutput });
    expect([logged("close"), logged("exit")]).toEqual([
      [0, 0, 1],
      [0, 0],
    ]);
  });

  test.each(["SIGINT", "SIGTERM"])("%s to the whole process group stops the run with no error", async (signal) => {
    let sent = false;
    const onOutput = (child, { stdout }) => {
      if (stdout && !sent) sent = process.kill(-child.pid, signal);
    };
    const stopped = await policygrad(project(), "train gym:CartPole-v1 --steps 1e9 --json", {
      onOutput,
      detached: true,
    });
    expect(stopped).toMatchObject({ status: 130, stderr: expect.not.stringContaining("error") });
  });

  test("C9: the numbers in info are averaged over the steps that gave them, and kept at the last", async () => {
    project();
    expect((await evaluate({ env: gym("Costs"), policy: "random", episodes: 2 })).metrics).toEqual({
      cost: 0,
      "cost.mean": 0.25,
      "middle.mean": 3,
      "terms.speed": 2,
      "terms.speed.mean": 2,
    });
  });

  test("C10: with global streams, an episode depends on its seed alone", async () => {
    project();
    const env = await loadEnv(gym("GlobalStreams"));
    const play = async (more) => (await evaluate({ env, policy: "random", episodes: 8, ...more })).returns;
    const alone = await play({ envs: 1 });
    expect(new Set(alone).size).toBe(8);
    expect(await play({ envs: 4, workers: 2 })).toEqual(alone);
  });

  test("C12: an environment that is slow to seed is seeded once for each copy, and the run says so", async () => {
    project({
      "ale_py/env.py": "import bridge_envs\nclass AtariEnv(bridge_envs.Logged): pass",
      "atari.py": `import gymnasium, ale_py.env
class Game(ale_py.env.AtariEnv):
    def __init__(self): super().__init__(); self.metadata = {}
gymnasium.register("Game-v0", Game)`,
    });
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    onTestFinished(() => warn.mockRestore());
    await evaluate({ env: "gym:atari:Game-v0", policy: "random", episodes: 4, envs: 2 });
    expect(["seeded", "unseeded"].map(logged)).toEqual([
      [0, 0, 1],
      [0, 1],
    ]);
    await loadEnv(gym("Logged"));
    await loadEnv(gym("Logged"), { envOptions: { seed_once: true } });
    expect(warn.mock.calls).toEqual(new Array(2).fill([expect.stringContaining("seeded only once")]));
  });

  test("the user's own source files are reported, and no library's", async () => {
    const folder = project({ "own/wrap.py": "import colorsys, gymnasium.envs.toy_text\nsame = lambda env: env" });
    const env = await loadEnv(gym("OneStep"), { wrappers: ["own.wrap:same"] });
    expect(pythonSourceFiles(env)).toEqual(
      ["bridge_envs.py", "own/wrap.py"].map((name) => realpathSync(join(folder, name))),
    );
  });
});
