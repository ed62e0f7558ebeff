// Grids, images, lists and pointers, as users meet them. `src/network/features.test.ts` checks their arithmetic.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  actionFeatures,
  box,
  check,
  createAgent,
  dict,
  discrete,
  entities,
  evaluate,
  exportModule,
  exportOnnx,
  grid,
  image,
  loadPolicy,
  multiDiscrete,
  pointer,
  resume,
  train,
} from "policygrad";
import { describe, expect, test } from "vitest";
import { RandomStream } from "../src/base/random.js";
import { writePolicy } from "../src/policy/file.js";
import { scratch } from "./support/command.js";
import { drift, wrap } from "./support/envs.js";
import { expectClose } from "./support/numbers.js";
import { columns, onnxInputs, outsideReader, python } from "./support/readers.js";
import { stopAfter } from "./support/runs.js";
import { everything, SMALL_ENCODERS, sampleOf, scenes } from "./support/scenes.js";

const SHORT = { envs: 4, rolloutSteps: 15, steps: 300, learningRate: 0.02 };
const { random } = new RandomStream(1);

describe("a bad value names its part, its copy and its step", () => {
  test.each([
    [{ rocks: new Array(6).fill([0, 0]) }, "observation.rocks has 6 items, but its max is 5"],
    [{ rocks: [[0, 0], [1]] }, "observation.rocks[1] is [1], but it must be a flat array of 2 numbers"],
    [{ rocks: [[0, NaN]] }, "observation.rocks[0][1] is NaN"],
    [{ rocks: new Float32Array(4) }, "observation.rocks is [0, 0, 0, 0], but it must be an array of items"],
    [{ map: new Array(12).fill(3) }, "observation.map[0] is 3, but it must be a whole number from 0 to 2"],
    [{ map: [[0, 0, 0, 0]] }, "a flat array of 12 numbers (width 4 × height 3). Its length is 1"],
    [{ screen: new Uint8ClampedArray(580) }, "1479 bytes (width 29 × height 17 × channels 3). Its length is 580"],
    [
      { screen: new Float32Array(1479).fill(0.5) },
      "observation.screen[0] is 0.5, but it must be a whole number from 0 to 255",
    ],
  ])("%#", async (fields, message) => {
    const env = wrap(everything, ({ step }, { index }) => {
      let steps = 0;
      const spoil = (result) =>
        index === 2 && ++steps === 3 ? { ...result, observation: { ...result.observation, ...fields } } : result;
      return { step: (action) => spoil(step(action)) };
    });
    const error = await train({ env, ...SMALL_ENCODERS, ...SHORT }).catch((error) => error);
    expect(error.message).toMatch(/^Environment "scenes", copy 2, step 3/);
    expect(error.message).toContain(message);
  });
});

const trainOn = (...spaces) => train({ env: scenes(...spaces) });

test.each([
  [
    () => trainOn(everything.observationSpace, pointer({ to: "screen" })),
    /"screen" is neither. Set to: "map" or "rocks"/,
  ],
  [() => trainOn(everything.observationSpace, pointer()), /the observation is neither/],
  [() => trainOn(entities({ max: 2, features: 1 }), pointer({ to: "rocks" })), /Leave out to/],
  [() => trainOn(pointer()), /pointer is for an action/],
  [() => trainOn(discrete(2), grid({ width: 2, height: 2, categories: 2 })), /grid is for an observation/],
  [
    () => trainOn(dict({ a: actionFeatures({ actions: 3, features: 1 }), b: entities({ max: 2, features: 1 }) })),
    /cannot stand beside/,
  ],
  [() => grid({ width: 2, height: 2, categories: 2, channels: 2 }), /must be \{ width, height, categories \}/],
  [() => grid({ width: 2, height: 2 }), /channels is undefined/],
  [() => image({ width: 4000, height: 4000, channels: 4 }), /from 1 to 4194304/],
  [() => pointer({ too: "map" }), /must be \{ to, choices \}/],
  [() => train({ env: drift(), frames: 4 }), /frames would have no effect: it is for an observation with image/],
  [() => train({ env: everything, channels: 10 }), /a multiple of 4/],
  [() => train({ env: everything, entityHidden: [] }), /1 to 64 layer widths/],
  [
    () => evaluate({ env: everything, policy: () => ({ build: 0, move: 0, zap: 4 }) }),
    /one that the list and the mask allow/,
  ],
])("what cannot work is refused: %#", async (attempt, message) => {
  await expect(async () => attempt()).rejects.toThrow(message);
});

test("a rule, a random player and an agent see values as the environment gave them, and point only to what is there", async () => {
  const given = new Set();
  const text = ({ screen, ...rest }) => JSON.stringify([[...screen], rest]);
  const env = wrap(everything, ({ reset, step }) => {
    let seen;
    const note = (observation) => {
      seen = observation;
      given.add(text(seen));
      return seen;
    };
    return {
      reset: () => note(reset()),
      step(action) {
        expect([...seen.rocks.keys(), ...(seen.rocks.length ? [] : [-1])]).toContain(action.zap);
        return { ...step(action), observation: note(reset()) };
      },
    };
  });
  const rule = (seen, { mask }) => {
    expect([given.has(text(seen)), mask.zap.length]).toEqual([true, seen.rocks.length]);
    return { build: 0, move: 0, zap: seen.rocks.length - 1 };
  };
  for (const policy of [rule, "random"]) await evaluate({ env, policy, episodes: 20 });
  const agent = await createAgent({ env, ...SMALL_ENCODERS });
  const seen = (await agent.sample(10)).flatMap(({ observations }) => observations);
  expect(seen.filter((one) => given.has(text(one)))).toHaveLength(40);
  await agent.close();
});

test("a run is resumed exactly, with the frames that its episodes have seen", async () => {
  const [out, request] = [join(scratch(), "run"), { env: everything, ...SMALL_ENCODERS, ...SHORT, frames: 3 }];
  await train({ ...request, out, ...stopAfter(100) });
  const { policy } = await resume(out, { env: everything, onNotice: expect.unreachable });
  expect(policy.parameters).toEqual((await train(request)).policy.parameters);
});

test("fine-tuning keeps the encoders, and a file with impossible ones is refused", async () => {
  const { policy } = await train({ env: everything, ...SMALL_ENCODERS, ...SHORT });
  const tuned = await train({ env: everything, startFrom: policy, ...SHORT, learningRate: 0 });
  expect(tuned.policy.parameters).toEqual(policy.parameters);
  const data = policy.toData();
  for (const change of [{ channels: 6 }, { frames: 0 }, { entityHidden: [] }, { attention: 0.5 }]) {
    const bytes = writePolicy({ ...data, spec: { ...data.spec, toJSON: () => ({ ...data.spec, ...change }) } });
    await expect(loadPolicy(bytes)).rejects.toThrow("its network is unknown");
  }
});

test("a large screen gets shorter rollouts, so that a batch fits", async () => {
  const env = scenes(image({ width: 640, height: 480, channels: 4 }));
  expect((await train({ env, signal: AbortSignal.abort() })).options.rolloutSteps).toBe(14);
});

describe.each([
  ["everything", everything, SMALL_ENCODERS],
  ["a grid of channels", scenes(grid({ width: 14, height: 3, channels: 2 }), box({ low: [-9], high: [9] })), {}],
  [
    "raw pixels",
    scenes(image({ width: 30, height: 61, channels: 1 }), box({ low: [-9], high: [9] })),
    { normalizeObservations: false, learningRate: 0.0003 },
  ],
  ["a list", scenes(entities({ max: 7, features: 3 }), pointer({ choices: 3 })), {}],
])("exports of %s", async (_, env, options) => {
  const { policy } = await train({ env, ...SHORT, ...options });
  const observations = Array.from({ length: 40 }, () => sampleOf(env.observationSpace, random));

  test("a module acts as the policy does", async () => {
    const path = join(scratch(), "policy.mjs");
    writeFileSync(path, (await exportModule(policy)).code);
    const play = (player) => observations.map((seen) => player.act(seen));
    expect(play((await import(pathToFileURL(path).href)).policy.spawn({ seed: 1 }))).toEqual(
      play(policy.spawn({ seed: 1 })),
    );
  });

  test.skipIf(!python)("ONNX Runtime agrees with act", async () => {
    const path = join(scratch(), "policy.onnx");
    writeFileSync(path, await exportOnnx(policy));
    writeFileSync(`${path}.json`, JSON.stringify(onnxInputs(policy, observations)));
    const { batch } = await outsideReader("onnx", path);
    const actions = observations.map((seen) => policy.spawn().act(seen, { greedy: true }));
    expect(new Set(actions.map((action) => JSON.stringify(action))).size).toBeGreaterThan(3);
    for (const [name, values] of Object.entries(columns("action", actions))) expectClose(batch[name], values, 1e-3);
  });
});

test("an exported module carries only the layers that it uses", async () => {
  const codeOf = async (env, options) =>
    (await exportModule((await train({ env, steps: 1, envs: 1, ...options })).policy)).code;
  const marks = {
    grid: "residual",
    pointer: "firstQuery",
    attention: "dotProducts",
    image: "scales",
    memory: "stepAt",
  };
  const carried = (code) => Object.keys(marks).filter((name) => code.includes(marks[name]));
  expect(carried(await codeOf(drift()))).toEqual([]);
  expect(carried(await codeOf(scenes(grid({ width: 2, height: 2, categories: 2 }))))).toEqual(["grid"]);
  expect(carried(await codeOf(everything, { attention: 1, memory: 2 }))).toEqual(Object.keys(marks));
});

test.each([
  [
    "grid({ width, height, categories })",
    multiDiscrete(new Array(36).fill(3)),
    () => Array.from({ length: 36 }, () => random.int(3)),
  ],
  [
    "image({ width, height, channels })",
    box({ low: 0, high: 255, shape: [8, 8, 3] }),
    () => new Array(192).fill(random.int(256)),
  ],
  [
    "entities({ max, features: 3 })",
    box({ low: 0, high: 1, shape: [32] }),
    (filled = 2 + 3 * random.int(10)) => Array.from({ length: 32 }, (_, index) => (index < filled ? random() : 0)),
  ],
  [undefined, box({ low: 0, high: 1, shape: [32] }), () => Array.from({ length: 32 }, () => random())],
])("check suggests %s", async (space, observationSpace, draw) => {
  const step = () => ({ observation: draw(), reward: 0, terminated: false });
  const { findings } = await check({
    env: { ...scenes(observationSpace), create: () => ({ reset: () => draw(), step }) },
    episodes: 30,
  });
  const suggestions = findings.filter(({ problem }) => problem.includes("looks like"));
  expect(suggestions.map(({ fix }) => fix)).toEqual(space ? [expect.stringContaining(space)] : []);
});
