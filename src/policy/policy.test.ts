import { box, discrete, loadPolicy, train } from "policygrad";
import { expect, test } from "vitest";
import { drift, numbers } from "../../test/support/envs.js";
import { linearPolicy } from "../../test/support/internals.js";
import { expectClose } from "../../test/support/numbers.js";
import { mean, variance } from "../base/statistics.js";
import { readSafetensors, writeSafetensors } from "../formats/safetensors.js";

const draws = (policy, options, count = 40_000) => {
  const player = policy.spawn({ seed: 1 });
  return Array.from({ length: count }, () => player.act([0], options));
};

test("F22: the softmax does not overflow", async () => {
  expectClose((await linearPolicy(discrete(2), [1000, 1001])).probabilities([0]), [0.268941, 0.731059]);
  expect((await linearPolicy(discrete(2), [1000, 0])).probabilities([0])).toEqual([1, 0]);
});

test("actions are drawn with their probabilities, at any temperature", async () => {
  const policy = await linearPolicy(discrete(2), [0, Math.log(3)]);
  expectClose(mean(draws(policy)), 3 / 4, 0.01);
  expectClose(mean(draws(policy, { temperature: 0.5 })), 9 / 10, 0.01);
  expectClose(policy.probabilities([0], { temperature: 0.5 }), [0.1, 0.9]);
});

test("F10: the greedy action counts from the space's start", async () => {
  const policy = await linearPolicy(discrete(3, { start: -1 }), [1, 5, 3]);
  expect(policy.act([0], { greedy: true })).toBe(0);
  expect(policy.act([0], { greedy: true, mask: [true, false, false] })).toBe(-1);
});

test("a continuous action is normal, mapped from [−1, 1] to its bounds", async () => {
  const policy = await linearPolicy(box({ low: [100], high: [300] }), [0.5], { logStd: [Math.log(0.1)] });
  const actions = draws(policy).flat();
  expect(policy.act([0], { greedy: true })).toEqual([250]);
  expectClose([mean(actions), Math.sqrt(variance(actions))], [250, 10], 0.2);
});

test.each([-200, 200])("F23: a log σ of %d still gives finite actions", async (logStd) => {
  const policy = await linearPolicy(numbers(1), [0], { logStd: [logStd] });
  expect(draws(policy, {}, 100).flat().every(Number.isFinite)).toBe(true);
});

test("spawned policies have streams of their own", async () => {
  const policy = await linearPolicy(discrete(1000), new Array(1000).fill(0));
  const [one, same, other] = [1, 1, 2].map((seed) => policy.spawn({ seed }));
  const play = (player) => Array.from({ length: 5 }, () => player.act([0]));
  const first = play(one);
  expect(play(other)).not.toEqual(first);
  expect(play(same)).toEqual(first);
});

test("act refuses a wrong shape, a NaN and a missing mask", async () => {
  const policy = await linearPolicy(discrete(2), [0, 0]);
  expect(() => policy.act([1, 2])).toThrow("a flat array of 1 numbers");
  expect(() => policy.act([NaN])).toThrow("observation[0] is NaN");
  expect(() => policy.act([0], { deterministic: true })).toThrow("Use: greedy");
  expect(() => policy.act([0], { temperature: -1 })).toThrow("temperature is -1");
  const masked = await linearPolicy(discrete(2), [0, 0], { masked: true });
  expect(() => masked.act([0])).toThrow("pass { mask }");
});

test("F32: the normaliser and infinite bounds travel in the file", async () => {
  const saved = await linearPolicy(numbers(1), [0], { weights: [1], logStd: [0], mean: 10, scale: 1 / 2 });
  const policy = await loadPolicy(saved.toBytes());
  for (let round = 0; round < 1000; round++) expect(policy.act([14], { greedy: true })).toEqual([2]);
  expect(policy.spec).toEqual(saved.spec);
});

const bytes = (await train({ env: drift(), steps: 2000, hidden: [3] })).policy.toBytes();

test("a file loads from any alignment, and is written back the same", async () => {
  const shifted = new Uint8Array(bytes.length + 3);
  shifted.set(bytes, 3);
  expect((await loadPolicy(shifted.subarray(3))).toBytes()).toEqual(bytes);
  expect((await loadPolicy(bytes.buffer)).toBytes()).toEqual(bytes);
});

test("F34: a file that is cut anywhere is refused", async () => {
  for (let length = 0; length < bytes.length; length++)
    await expect(loadPolicy(bytes.subarray(0, length))).rejects.toThrow("cut short");
});

test("a file with any one bit changed is refused, or is the same policy", async () => {
  for (let index = 0; index < bytes.length; index++) {
    const altered = bytes.with(index, bytes[index] ^ (1 << (index % 8)));
    const outcome = await loadPolicy(altered).then(
      (policy) => policy.toBytes(),
      (error) => error.name,
    );
    expect([bytes, "PolicygradError"]).toContainEqual(outcome);
  }
});

test("a foreign, newer or absurd file is named as such", async () => {
  const { metadata, readTensors } = readSafetensors(bytes, "policy");
  await expect(loadPolicy(new TextEncoder().encode("<!doctype html>"))).rejects.toThrow("not a safetensors file");
  await expect(loadPolicy(writeSafetensors(readTensors(), { format: "pt" }))).rejects.toThrow(
    "not a policygrad policy",
  );
  await expect(loadPolicy(writeSafetensors(readTensors(), { ...metadata, version: "2" }))).rejects.toThrow("newer");
  await expect(loadPolicy(bytes.with(6, 1))).rejects.toThrow("the limit is 100000000");
});

test("a game can hold many policies at once", async () => {
  const policies = await Promise.all(Array.from({ length: 500 }, () => loadPolicy(bytes)));
  expect(new Set(policies.map((policy) => policy.act([0, 1], { greedy: true }))).size).toBe(1);
});
