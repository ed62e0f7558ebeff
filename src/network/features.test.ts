// The encoders of grids, images and lists, and pointers into them.
import * as fc from "fast-check";
import { box, createAgent, dict, discrete, entities, grid, image, loadPolicy, pointer, train } from "policygrad";
import { describe, expect, test } from "vitest";
import { BACKENDS, objectiveOf, openTrainer, setWeights } from "../../test/support/internals.js";
import { expectClose, reference } from "../../test/support/numbers.js";
import { everything, SMALL_ENCODERS, sampleOf, scenes } from "../../test/support/scenes.js";
import { RandomStream, shuffle } from "../base/random.js";
import { pack } from "./parameters.js";

const CASES = [
  [
    "a grid of channels",
    grid({ width: 3, height: 2, channels: 3 }),
    pointer({ choices: 5 }),
    { channels: 8, convolutions: 2 },
  ],
  [
    "a long grid",
    grid({ width: 1, height: 27, categories: 2 }),
    discrete(2),
    { channels: 4, convolutions: 0, bias: false },
  ],
  [
    "a small image",
    image({ width: 9, height: 3, channels: 1 }),
    box({ low: [0], high: [1] }),
    { channels: 4, frames: 3 },
  ],
  ["an image in patches", image({ width: 7, height: 113, channels: 2 }), discrete(2), { channels: 4, frames: 1 }],
  ["a list", entities({ max: 6, features: 3 }), pointer({ choices: 2 }), { entityHidden: [8, 4], hidden: [] }],
  [
    "a list beside a choice, with attention and memory",
    dict({ gear: discrete(3), rocks: entities({ max: 4, features: 1 }) }),
    dict({ aim: box({ low: [0], high: [1] }), zap: pointer({ to: "rocks" }) }),
    { entityHidden: [4], attention: 1, memory: 3 },
  ],
  ["everything", everything.observationSpace, everything.actionSpace, SMALL_ENCODERS],
];

describe.each(BACKENDS)("on %s", (backend) => {
  test("log-probabilities and their gradient are PyTorch's", async () => {
    const agent = await createAgent({ env: everything, backend, activation: "tanh", ...SMALL_ENCODERS });
    const { parameters, episode, weights, logProbabilities, gradient } = reference("encoders");
    agent.parameters = parameters;
    expectClose(agent.logProbabilities(episode), logProbabilities);
    expectClose(agent.surrogate([episode], [weights]).gradient, gradient);
    await agent.close();
  });

  test.each(CASES)("each parameter's gradient is that of finite differences: %s", async (_, seen, chosen, options) => {
    const plain = { algorithm: "a2c", normalizeObservations: false, episodesPerUpdate: 2, hidden: [5], backend };
    const { trainer, learner, rollout, collect, estimate } = await openTrainer(scenes(seen, chosen), {
      ...plain,
      ...options,
    });
    const { random } = new RandomStream(1);
    const weights = {};
    for (const name of ["actor", "critic"]) {
      const { parameters, weights: padded } = learner[name].network;
      weights[name] = pack(parameters, padded).map((weight) => weight + random.normal(0, 0.2));
      setWeights(learner, name, weights[name]);
    }
    await collect();
    await estimate();
    setWeights(learner, "critic", weights.critic);
    // The critic's loss reaches the actor's encoders too.
    const objective = () =>
      objectiveOf(learner, rollout, "actor").value + objectiveOf(learner, rollout, "critic").value;
    for (const [name, point] of Object.entries(weights)) {
      const { gradient } = objectiveOf(learner, rollout, name);
      let first = 0;
      for (const { name: parameter, shape } of learner[name].network.parameters) {
        const [start, end] = [first, first + shape[0] * (shape[1] ?? 1)];
        first = end;
        // Along the parameter's own gradient, the slope is that gradient's length.
        const length = Math.hypot(...gradient.subarray(start, end));
        const at = (step) => {
          setWeights(
            learner,
            name,
            point.map((weight, index) =>
              index >= start && index < end ? weight + (step * gradient[index]) / length : weight,
            ),
          );
          return objective();
        };
        expect(Math.abs((at(5e-4) - at(-5e-4)) / 1e-3 - length), parameter).toBeLessThan(0.01 + 0.02 * length);
      }
      setWeights(learner, name, point);
    }
    await trainer.close();
  });
});

describe("a trained policy", async () => {
  const { policy } = await train({
    env: everything,
    ...SMALL_ENCODERS,
    envs: 4,
    rolloutSteps: 16,
    steps: 300,
    learningRate: 0.02,
  });
  const observe = (seed) => sampleOf(everything.observationSpace, new RandomStream(seed).random);

  test("decides the same for any order of a list", () => {
    const property = fc.property(fc.nat(), (seed) => {
      const seen = observe(seed);
      const order = Int32Array.from(seen.rocks.keys());
      shuffle(order, new RandomStream(seed));
      const [one, other] = [seen, { ...seen, rocks: Array.from(order, (index) => seen.rocks[index]) }].map((either) =>
        policy.probabilities(either),
      );
      expect(one.zap).toHaveLength(order.length);
      expectClose(
        [...other.build, ...other.move, ...other.zap],
        [...one.build, ...one.move, ...Array.from(order, (index) => one.zap[index])],
      );
    });
    fc.assert(property);
  });

  test("points to −1 in an empty list, and otherwise to an item that its mask allows", () => {
    const seen = observe(1);
    expect(policy.act({ ...seen, rocks: [] }).zap).toBe(-1);
    expect(policy.act({ ...seen, rocks: [] }, { mask: { zap: [] } }).zap).toBe(-1);
    const rocks = [
      [0, 1],
      [1, 0],
      [2, 2],
    ];
    const picks = (mask) =>
      new Set(Array.from({ length: 200 }, () => policy.act({ ...seen, rocks }, { mask, temperature: 50 }).zap));
    expect([picks(), picks({ zap: [true, false, true] })]).toEqual([new Set([0, 1, 2]), new Set([0, 2])]);
    expect(() => picks({ zap: [1, 1, 1, 0, 0] })).toThrow(
      "mask.zap is [1, 1, 1, 0, 0], but it must be a flat array of 3 booleans",
    );
  });

  test("sees the frame before, until it is reset, and also after it has been saved", async () => {
    const player = await loadPolicy(policy.toBytes());
    const first = player.probabilities(observe(2)).move;
    expect(first).toEqual(policy.spawn().probabilities(observe(2)).move);
    player.act(observe(3));
    expect(player.probabilities(observe(2)).move).not.toEqual(first);
    player.reset();
    expect(player.probabilities(observe(2)).move).toEqual(first);
  });

  test("has one mean for each feature and channel, which all items and pixels share", () => {
    expectClose(policy.toData().mean, [0, 0, 0, 127.5, 127.5, 127.5], 1);
    expectClose(
      policy.toData().scale.map((scale, index) => scale * (index < 3 ? 1 : 73.9)),
      [1, 1, 1, 1, 1, 1],
      0.15,
    );
  });
});

test("a rollout keeps each pixel of each frame as one byte, also as it grows", async () => {
  const env = scenes(image({ width: 10, height: 10, channels: 3 }));
  const { rollout, collect } = await openTrainer(env, { episodesPerUpdate: 1, frames: 3 });
  await collect({ count: 40 });
  const frame = (row, age) => rollout.columns.pixels.subarray(300 * (3 * row + 2 - age), 300 * (3 * row + 3 - age));
  expect([rollout.columns.pixels.BYTES_PER_ELEMENT, rollout.columns.observations.length]).toEqual([1, 0]);
  for (const { rows, finalRow } of rollout.segments) {
    expect(frame(rows[0], 0).some(Boolean)).toBe(true);
    expect([frame(rows[0], 1), frame(rows[2], 2), frame(finalRow, 1)]).toEqual([
      new Uint8Array(300),
      frame(rows[0], 0),
      frame(rows[3], 0),
    ]);
  }
});
