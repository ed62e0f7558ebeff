// Every pair of features, in seeded mixes: it works from training to export, or is refused at the start.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { evaluate, exportModule, exportOnnx, PolicygradError, resume, train } from "policygrad";
import { beforeAll, describe, expect, test } from "vitest";
import { RandomStream } from "../src/base/random.js";
import { Sharding } from "../src/learner/sharding.js";
import { ROOT, scratch } from "./support/command.js";
import crossing from "./support/crossing.js";
import { BACKENDS } from "./support/internals.js";
import { expectClose } from "./support/numbers.js";
import { columns, onnxInputs, outsideReader, python } from "./support/readers.js";
import { stopAfter } from "./support/runs.js";
import { shareWithWorkers } from "./support/threads.js";

const FEATURES = {
  algorithm: ["ppo", "a2c", "reinforce"],
  observation: ["box", "discrete", "multiBinary", "dict", "features", "grid", "entities", "image"],
  action: ["discrete", "box", "multiDiscrete", "dict", "pointer"],
  masks: [false, true],
  memory: [0, 5],
  seats: ["alone", "players", "agents"],
  workers: [0, 2],
  backend: BACKENDS,
  threads: [1, 2],
  batch: ["usual", "episodes"],
  actionRepeat: [1, 2],
};

/** The only pairs that do not work, and the reasons given. */
const REFUSALS = [
  [
    ({ observation, action }) => observation === "features" && !/^(discrete|pointer)/.test(action),
    /actionSpace must be discrete/,
  ],
  [
    ({ observation, action }) => action === "pointer" && !/grid|entities/.test(observation),
    /A pointer needs a grid or entities/,
  ],
  [({ observation, memory }) => observation === "features" && memory > 0, /memory does not work with actionFeatures/],
  [({ action, masks }) => action === "box" && masks, /only discrete actions have masks/],
  [({ seats, actionRepeat }) => seats === "players" && actionRepeat > 1, /cannot hold a move/],
];
const reasonsOf = (mix) => REFUSALS.filter(([applies]) => applies(mix)).map(([, reason]) => reason);

// Batches as small as these would stay whole, and a second thread would have nothing to do.
Sharding.prototype.forGradient = () => 2;

const { random } = new RandomStream(1);
const mixes = Array.from({ length: 3000 }, () =>
  Object.fromEntries(Object.entries(FEATURES).map(([name, values]) => [name, values[random.int(values.length)]])),
);
const pairsOf = (mix) =>
  Object.entries(mix).flatMap((one, index, all) => all.slice(index + 1).map((other) => `${one} ${other}`));

/** Greedily, a few of the mixes that between them have every pair that any has. */
function cover(candidates) {
  const pairs = candidates.map(pairsOf);
  const [missing, chosen] = [new Set(pairs.flat()), []];
  while (missing.size > 0) {
    const gains = pairs.map((own) => own.filter((pair) => missing.has(pair)).length);
    const best = gains.indexOf(Math.max(...gains));
    chosen.push(candidates[best]);
    for (const pair of pairs[best]) missing.delete(pair);
  }
  return chosen;
}

function requestOf({ observation, action, masks, seats, batch, ...options }) {
  const env = join(ROOT, "test/support/crossing.js");
  const envOptions = { observation, action, masks, seats };
  return {
    env,
    envOptions,
    ...options,
    ...(batch === "episodes" && { episodesPerUpdate: 20 }),
    envs: 3,
    hidden: [36],
    steps: 3000,
  };
}

/** An observation of the mix's environment, and its mask. */
function firstSight(mix, env) {
  const copy = env.create({ random: new RandomStream(1).random });
  const first = (value) => (mix.seats === "agents" ? value?.find((slot) => slot !== null) : value);
  const observation = first(Array.from({ length: 5 }, copy.reset).find((seen) => first(seen) !== undefined));
  return { observation, mask: first(copy.actionMask?.()) };
}

describe.each(cover(mixes.filter((mix) => reasonsOf(mix).length === 0)))("%j", (mix) => {
  const request = requestOf(mix);
  const env = crossing(request.envOptions);
  let policy;
  beforeAll(async () => {
    ({ policy } = await train({ ...request, workers: 0, threads: 1 }));
  });

  test("it trains, resumes and exports", async () => {
    const folder = scratch();
    const shared = shareWithWorkers();
    await train({ ...request, out: join(folder, "run"), ...stopAfter(1) });
    const resumed = await resume(join(folder, "run"), { onNotice: expect.unreachable });
    expect(resumed.policy.parameters).toEqual(policy.parameters);
    // Worker threads computed gradients both before the break and after it.
    const computedGradients = [...shared.values()].map((tasks) => tasks.includes("accumulateGradient"));
    expect(computedGradients).toEqual(mix.threads > 1 ? [true, true] : []);

    const opponent = mix.seats === "alone" ? undefined : "random";
    const score = async (player) =>
      (await evaluate({ env, policy: player, opponent, actionRepeat: mix.actionRepeat, greedy: true, episodes: 1000 }))
        .meanReturn;
    expect(await score(policy)).toBeGreaterThan(await score("random"));

    const { observation, mask } = firstSight(mix, env);
    writeFileSync(join(folder, "policy.mjs"), (await exportModule(policy)).code);
    const exported = (await import(pathToFileURL(join(folder, "policy.mjs")).href)).policy;
    const twice = (player) => [0, 1].map(() => player.act(observation, { mask }));
    expect(twice(exported.spawn({ seed: 1 }))).toEqual(twice(policy.spawn({ seed: 1 })));
    expect((await exportOnnx(policy)).length).toBeGreaterThan(policy.parameters.byteLength);
  });

  test.skipIf(!python)("an outside reader of its ONNX file takes the same action", async () => {
    const { observation, mask } = firstSight(mix, env);
    const action = policy.spawn({ seed: 1 }).act(observation, { mask, greedy: true });
    const path = join(scratch(), "policy.onnx");
    writeFileSync(path, await exportOnnx(policy));
    const inputs = {
      ...onnxInputs(policy, [observation], mask && [mask]),
      ...(mix.memory && { memory: [[0, 0, 0, 0, 0]] }),
    };
    writeFileSync(`${path}.json`, JSON.stringify(inputs));
    const { batch } = await outsideReader("onnx", path);
    for (const [name, values] of Object.entries(columns("action", [action]))) expectClose(batch[name], values);
  });
});

test("each pair that cannot work is refused before the first update, with its reason", async () => {
  for (const [applies, reason] of REFUSALS) {
    for (const mix of mixes.filter((one) => applies(one) && reasonsOf(one).length === 1).slice(0, 3)) {
      const error = await train({ ...requestOf(mix), onReport: expect.unreachable }).catch((error) => error);
      expect([error instanceof PolicygradError, error.message]).toEqual([true, expect.stringMatching(reason)]);
    }
  }
});
