// Our files, as others read them. The readers in Python need POLICYGRAD_PYTHON: `node scripts/python.js tests` makes one.
import { appendFileSync, copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  actionFeatures,
  box,
  dict,
  discrete,
  exportOnnx,
  loadPolicy,
  multiBinary,
  multiDiscrete,
  resume,
  train,
} from "policygrad";
import { describe, expect, test } from "vitest";
import { RandomStream } from "../src/base/random.js";
import { Policy } from "../src/policy/policy.js";
import { Layout } from "../src/spaces/layout.js";
import { unflatten, unflattenCategories } from "../src/spaces/values.js";
import { policygrad, ROOT, run, scratch } from "./support/command.js";
import { counter, drift, numbers } from "./support/envs.js";
import { expectClose } from "./support/numbers.js";
import { columns, outsideReader, python } from "./support/readers.js";
import { readLog, stopAfter } from "./support/runs.js";

/** Numbers are near 1000 and exact in float32, and one in twenty is extreme. */
function drawValue(layout, random) {
  const number = () => Math.fround(1000 + random.normal() * (random() < 0.05 ? layout.extreme : 0.01));
  return unflatten(
    layout,
    [...Array.from({ length: layout.continuousSize }, number), ...layout.nvec.map((count) => random.int(count))],
    0,
  );
}

function drawMask(layout, random) {
  const flags = layout.nvec.flatMap((count) =>
    Array.from({ length: count }, () => random() < 0.5).with(random.int(count), true),
  );
  return unflattenCategories(layout, flags, 0);
}

describe.skipIf(!python)("outside readers", () => {
  test.each([
    ["box to discrete, masked", numbers(5), discrete(4, { start: -1 }), true, {}],
    [
      "box to box",
      numbers(3),
      box({ low: [-2, 0, -Infinity, 1], high: [2, 0.5, Infinity, Infinity] }),
      false,
      { activation: "relu" },
    ],
    ["a table", discrete(7, { start: 3 }), discrete(3), false, { hidden: [], bias: false }],
    ["switches to choices", multiBinary(4), multiDiscrete([3, 2, 4]), true, {}],
    ["choices to switches", multiDiscrete([3, 2]), multiBinary(3), true, { hidden: [5] }],
    [
      "action features",
      dict({ rows: actionFeatures({ actions: 4, features: 3 }), at: numbers(2), mode: discrete(2) }),
      discrete(4),
      true,
      {},
    ],
    [
      "nested dicts",
      dict({ 10: numbers(2), 2: dict({ b: discrete(3), a: numbers(1) }) }),
      dict({ arm: dict({ aim: box({ low: [0], high: [9] }), on: multiBinary(2) }), gear: discrete(3) }),
      true,
      {},
    ],
  ])(
    "F36: ONNX Runtime gives our actions on 1,000 observations: %s",
    async (_, observationSpace, actionSpace, masked, options) => {
      const [seen, chosen] = [Object.assign(new Layout(observationSpace), { extreme: 0.01 }), new Layout(actionSpace)];
      const create = ({ random }) => ({
        reset: () => drawValue(seen, random),
        step: () => ({ observation: drawValue(seen, random), reward: 0, terminated: false }),
        actionMask: masked ? () => drawMask(chosen, random) : undefined,
      });
      const trained = (
        await train({ env: counter({ observationSpace, actionSpace, create }), steps: 1, hidden: [9, 6], ...options })
      ).policy.toData();
      const { random } = new RandomStream(1);
      const policy = Policy.from({ ...trained, parameters: trained.parameters.map(() => random.normal(0, 0.4)) });

      seen.extreme = 1e20;
      const observations = Array.from({ length: 1000 }, () => drawValue(seen, random));
      const masks = observations.map(() => (masked ? drawMask(chosen, random) : undefined));
      const path = join(scratch(), "policy.onnx");
      writeFileSync(path, await exportOnnx(policy));
      writeFileSync(
        `${path}.json`,
        JSON.stringify({ ...columns("observation", observations), ...(masked && columns("mask", masks)) }),
      );
      const { batch, single } = await outsideReader("onnx", path);
      const expected = columns(
        "action",
        observations.map((observation, row) => policy.act(observation, { greedy: true, mask: masks[row] })),
      );
      expect(Object.keys(batch).sort()).toEqual(Object.keys(expected).sort());
      for (const [name, actions] of Object.entries(expected)) {
        expect(new Set(actions.map(String)).size).toBeGreaterThan(1);
        expectClose([batch[name], single[name]], [actions, actions[0]]);
      }
    },
  );

  test("B13, B22: a Unix time is a float64 input, and the export says so; all else stays float32, in opset 15", async () => {
    const draw = (random) => ({ time: [1.8e9 + random.uniform(-30, 30)], other: [random()] });
    const create = ({ random }) => {
      let seen;
      return {
        reset() {
          seen = draw(random);
          return seen;
        },
        step: (late) => ({
          observation: seen,
          reward: Number(late === Number(seen.time[0] > 1.8e9)),
          terminated: true,
        }),
      };
    };
    const [folder, observationSpace] = [scratch(), dict({ time: numbers(1), other: numbers(1) })];
    const { policy } = await train({
      env: counter({ observationSpace, create }),
      steps: 10_000,
      out: join(folder, "run"),
    });
    const { stdout } = await policygrad(folder, "export run --out policy.onnx");
    expect(stdout.match(/input \S+ is float64/g)).toEqual(["input observation.time is float64"]);

    const { random } = new RandomStream(1);
    const observations = Array.from({ length: 200 }, () => draw(random));
    writeFileSync(join(folder, "policy.onnx.json"), JSON.stringify(columns("observation", observations)));
    expect(await outsideReader("onnx", join(folder, "policy.onnx"))).toMatchObject({
      batch: { action: observations.map((observation) => policy.act(observation, { greedy: true })) },
      types: { "observation.time": "tensor(double)", "observation.other": "tensor(float)" },
      opset: 15,
    });
  });

  test.each([[[]], [[6]]])(
    "F36: ONNX Runtime carries our memory from step to step, after hidden layers %j",
    async (hidden) => {
      const trained = (await train({ env: drift({ continuous: true }), steps: 1, hidden, memory: 5 })).policy.toData();
      const { random } = new RandomStream(1);
      const policy = Policy.from({ ...trained, parameters: trained.parameters.map(() => random.normal(0, 0.4)) });
      const path = join(scratch(), "policy.onnx");
      writeFileSync(path, await exportOnnx(policy));
      let memory = [[0, 0, 0, 0, 0]];
      for (let step = 0; step < 3; step++) {
        const observation = [random.normal(), random.normal()];
        writeFileSync(`${path}.json`, JSON.stringify({ observation: [observation], memory }));
        const { batch } = await outsideReader("onnx", path);
        expectClose(batch.action, policy.act(observation, { greedy: true }));
        memory = batch.nextMemory;
      }
    },
  );

  test("safetensors opens the policy and the checkpoint", async () => {
    const out = join(scratch(), "run");
    const { policy } = await train({ env: drift(), steps: 3000, hidden: [3], out });
    const { metadata, tensors } = await outsideReader("safetensors", join(out, "policy.safetensors"));
    expect([metadata.version, JSON.parse(metadata.spec).hidden]).toEqual(["1", [3]]);
    expectClose(
      ["0.weight", "0.bias", "1.weight", "1.bias"].map((name) => tensors[`actor.${name}`]),
      policy.parameters,
      0,
    );
    expect(
      (await outsideReader("safetensors", join(out, "checkpoint.safetensors"))).tensors["state.learner.update"],
    ).toEqual([3]);
  });

  test("TensorBoard reads every scalar of a run that was killed and resumed, once each", async () => {
    const folder = scratch();
    const [out, env] = [join(folder, "run"), drift()];
    await train({ env, steps: 20_000, envs: 4, evalEvery: 4000, out, ...stopAfter(5000) });
    // As after a kill: the logs are ahead of the checkpoint, and end in a torn record.
    copyFileSync(join(out, "checkpoint.safetensors"), join(folder, "earlier"));
    await resume(out, { env, ...stopAfter(12_000) });
    appendFileSync(
      join(
        out,
        readdirSync(out).findLast((name) => name.includes("tfevents")),
      ),
      Buffer.alloc(30, 1),
    );
    copyFileSync(join(folder, "earlier"), join(out, "checkpoint.safetensors"));
    await resume(out, { env });

    const [scalars, rows] = [await outsideReader("events", out), readLog(out)];
    expect(rows.map((row) => Number(row.update))).toEqual(Array.from({ length: 40 }, (_, index) => index + 1));
    for (const name of Object.keys(rows[0]).slice(1)) {
      const expected = rows.filter((row) => row[name] !== "").map((row) => [Number(row.steps), Math.fround(row[name])]);
      expect(scalars[name === "evalReturn" ? "eval/meanReturn" : `train/${name}`]).toEqual(expected);
    }
  });
});

test("the exported module plays with no package, and its declaration has the spaces' types", async () => {
  const folder = scratch({ "env.js": readFileSync(join(ROOT, "test/support/faulty.js")) });
  await policygrad(folder, "train env.js --steps 5000 --out run");
  expect((await policygrad(folder, "export run --format js --out game/policy.mjs")).stdout).toContain(
    "game/policy.d.mts",
  );
  const play = (policy) => [
    policy.act({ at: [0.3], step: 2 }, { mask: { gear: [1, 0, 1] }, greedy: true }),
    policy.spawn({ seed: 3 }).act({ at: [1], step: 0 }, { mask: {} }),
  ];
  const program = `import { policy } from "./policy.mjs"; console.log(JSON.stringify((${play})(policy)));`;
  const played = await run(process.execPath, ["--input-type=module", "-e", program], { cwd: join(folder, "game") });
  expect(played.result()).toEqual(play(await loadPolicy(readFileSync(join(folder, "run/policy.safetensors")))));

  writeFileSync(
    join(folder, "game/game.mts"),
    `import { policy } from "./policy.mjs";
    export const gear: number = policy.act({ at: [0], step: 1 }, { mask: { gear: [true, true, false] } }).gear;
    // @ts-expect-error: it was trained with masks.
    policy.act({ at: [0], step: 1 });`,
  );
  const checked = await run(
    join(ROOT, "node_modules/.bin/tsc"),
    "--noEmit --strict --module nodenext game.mts".split(" "),
    { cwd: join(folder, "game") },
  );
  expect(checked).toMatchObject({ stdout: "", status: 0 });
});

test("export replaces an earlier export, and nothing else", async () => {
  const folder = scratch({ "game.js": "// mine" });
  await policygrad(folder, "train cartpole --steps 1 --out run");
  const statuses = [];
  for (const out of ["a.onnx", "a.onnx", "a.js", "a.js", "game.js", "run/best.safetensors --format onnx", "a.txt"]) {
    statuses.push((await policygrad(folder, `export run/policy.safetensors --out ${out}`)).status);
  }
  expect([statuses, readFileSync(join(folder, "game.js"), "utf8")]).toEqual([[0, 0, 0, 0, 2, 2, 2], "// mine"]);
});
