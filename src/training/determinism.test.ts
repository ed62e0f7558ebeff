// The `portable` backend gives the same weights on every machine, so a refactoring must leave these hashes as they are.
// After a deliberate change to learning, update them with `npm run test:unit -- --update`, and say so in the changelog.
import { createHash } from "node:crypto";
import { train } from "policygrad";
import { expect, test } from "vitest";
import { drift, mixed, offers } from "../../test/support/envs.js";
import { nim, nursery } from "../../test/support/games.js";

const RUNS = {
  PPO: { env: drift() },
  "PPO in shards": { env: drift({ continuous: true }), envs: 64, minibatchSize: 2048, hidden: [128, 33] },
  A2C: { env: drift(), algorithm: "a2c", activation: "relu" },
  REINFORCE: { env: drift({ continuous: true }), algorithm: "reinforce" },
  "textbook REINFORCE": { env: drift(), algorithm: "reinforce", preset: "textbook", hidden: [], bias: false },
  masks: { env: mixed, hidden: [9] },
  "action features": { env: offers, hidden: [7, 6] },
  memory: { env: nursery, memory: 10, hidden: [12] },
  "memory with no hidden layer": { env: mixed, memory: 5, hidden: [] },
  "self-play": { env: nim, envs: 4, rolloutSteps: 64 },
  "self-play with memory": { env: nim, memory: 3, envs: 4, rolloutSteps: 64, hidden: [8] },
};

const trainBriefly = async (options) =>
  (await train({ backend: "portable", threads: 1, steps: 12_000, ...options })).policy;

/** Covers the actor, the critic and the observation statistics. */
function hashOf(policy) {
  const { parameters, mean, scale, critic } = policy.toData();
  const arrays = [parameters, mean, scale, ...Object.values(critic ?? {})];
  return arrays.reduce((hash, values) => hash.update(values), createHash("sha256")).digest("hex");
}

test.each(Object.entries(RUNS))("%s gives the pinned weights", async (_, options) => {
  expect(hashOf(await trainBriefly(options))).toMatchSnapshot();
});

test("fine-tuning gives the pinned weights", async () => {
  const startFrom = await trainBriefly({ env: drift() });
  expect(hashOf(await trainBriefly({ env: drift({ pay: 1.5 }), startFrom }))).toMatchSnapshot();
});
