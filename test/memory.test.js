// How many WebAssembly memories are made, and what fits in them. bench/memory.js measures the resident bytes.
import { join } from "node:path";
import { buildSync } from "esbuild";
import { createAgent, loadPolicy, train } from "policygrad";
import { cartpole } from "policygrad/envs";
import { describe, expect, onTestFinished, test } from "vitest";
import { openLearningArena } from "../src/kernels/backends.js";
import { RolloutBuffer } from "../src/rollout/rollout-buffer.js";
import { layOut } from "../src/spaces/layout.js";
import { launch, noBrowser, serveFolder, visit } from "./support/browser.js";
import { ROOT, scratch } from "./support/command.js";
import { drift } from "./support/envs.js";
import { runProgram } from "./support/memory.js";

const SHORT = { steps: 1, envs: 2, rolloutSteps: 16, hidden: [8] };

test("B7: calls that follow each other, and those that fail, use one memory for learning and one for acting", async () => {
  const count = await runProgram(`
    const env = cartpole();
    const table = { name: "table", observationSpace: discrete(1), actionSpace: discrete(2), maxSteps: 2,
      create: () => ({ reset: () => 0, step: () => ({ observation: 0, reward: 1, terminated: false }) }) };
    for (let call = 0; call < 10; call++) {
      const { policy } = await train({ env, ...${JSON.stringify(SHORT)} });
      policy.act([0, 0, 0, 0]);
      await evaluate({ env, policy, episodes: 1 });
      await check({ env, episodes: 2, seconds: 0.01 });
      await qLearning({ env: table, steps: 1 });
      await (await createAgent({ env })).close();
      await messageOf(train({ env: { ...env, create() { throw new Error("broken"); } } }));
      await messageOf(train({ env, ...${JSON.stringify(SHORT)}, onReport() { throw new Error("broken"); } }));
    }
    return memories.length;`);
  expect(count).toBe(2);
});

test("B7: a run gives the same bits in memory that other runs and their threads have used", async () => {
  const weights = async (options) => (await train({ env: drift(), steps: 2000, ...options })).policy.toBytes();
  const options = { algorithm: "reinforce", baseline: "mean" };
  // Runs at the same time cannot share a memory, so all but one of these have a new one.
  const [first, ...others] = await Promise.all([1, 2, 3].map(() => weights(options)));
  for (const hidden of [[40], [9, 9]]) {
    await weights({ hidden, threads: 3, steps: 1, memory: 4 });
    others.push(await weights(options));
  }
  for (const other of others) expect(other).toEqual(first);
});

test("B7: a snapshot and a closed agent keep their own weights when the next run has their memory", async () => {
  let snapshot;
  const { policy } = await train({ env: drift(), ...SHORT, onReport: (_, take) => (snapshot = take) });
  const agent = await createAgent({ env: drift(), hidden: [5], seed: 3 });
  const [{ parameters }, episodes] = [agent, await agent.sample(1)];
  await agent.close();
  await train({ env: drift(), ...SHORT, seed: 2 });
  expect(snapshot()).toEqual(policy.toBytes());
  expect([agent.parameters, (await agent.policy()).parameters]).toEqual([parameters, parameters]);
  expect(() => agent.logProbability(episodes[0])).toThrow("The agent has been closed");
  await expect(agent.sample(1)).rejects.toThrow("The agent has been closed");
});

test("B7: closing an agent stops a call that is waiting for its environment", async () => {
  const env = { ...drift(), create: () => ({ reset: () => new Promise(() => {}), step() {} }) };
  const agent = await createAgent({ env });
  const stopped = expect(agent.sample(1)).rejects.toThrow("The agent has been closed");
  await agent.close();
  await stopped;
});

test("B8: a batch of 0.62 GiB fits, in less than 1 GiB", async () => {
  const [steps, bytes] = await runProgram(`
    length = 520;
    const { steps } = await train({ env: wide(520), algorithm: "reinforce", baseline: "none", steps: 1, ...CHEAP });
    return [steps, Math.max(...memories.map(({ buffer }) => buffer.byteLength))];`);
  expect(steps).toBe(16 * 520);
  expect(bytes).toBeLessThan(2 ** 30);
});

test.each([
  ["nothing else is allocated", 0, false],
  ["other arrays fit below it", 100, false],
  ["other arrays have to go above it", 10_000, true],
])("B8: a table keeps its rows as it grows, and its new rows are zero, if %s", async (_, otherBytes, moves) => {
  const arena = await openLearningArena("portable");
  const rollout = new RolloutBuffer(arena.split(4096), { layouts: layOut(cartpole()), masked: false }, 2);
  const address = rollout.columns.observations.byteOffset;
  const others = [];
  for (let row = 0; row < 100; row++) {
    rollout.appendRow([1, 2, 3, 4, 5, 6, row]);
    if (otherBytes && row % 10 === 0) others.push(arena.allocate(Uint8Array, otherBytes).fill(7));
  }
  for (let row = 0; row < 100; row++) expect(rollout.readRow(row)).toEqual([1, 2, 3, 4, 5, 6, row]);
  expect(rollout.readRow(rollout.extend(1))).toEqual([0, 0, 0, 0, 0, 0, 0]);
  expect(new Set(rollout.columns.values)).toEqual(new Set([0]));
  expect(others.every((values) => values.every((value) => value === 7))).toBe(true);
  expect(rollout.columns.observations.byteOffset !== address).toBe(moves);
});

test("B8, B9: a device that refuses 2 GiB trains in less, and a batch that is too large is told what would fit", async () => {
  const [refusal, steps] = await runProgram(`
    mostPages = 2048;
    length = 200;
    const request = { env: wide(200), algorithm: "reinforce", steps: 1, ...CHEAP };
    const refusal = await messageOf(train(request));
    return [refusal, (await train({ ...request, episodesPerUpdate: Number(/to (\\d+)/.exec(refusal)[1]) })).steps];`);
  // 128 MiB, less 8 for the evaluated policy and 10 for the networks, is 1,440 rows of 80 kB: 7 episodes of 201 rows.
  expect(refusal).toMatch(/the limit on this device is 0.13 GiB. Lower episodesPerUpdate to 7\.$/);
  expect(steps).toBe(7 * 200);
});

test("B8: a run whose episodes outgrow memory is resumed with the option that it advises, and keeps it", async () => {
  const [refusal, steps] = await runProgram(`
    mostPages = 2048;
    const [env, out] = [wide(200), ${JSON.stringify(join(scratch(), "run"))}];
    const request = { env, out, algorithm: "reinforce", episodesPerUpdate: 16, steps: 17, evalEvery: "none", ...CHEAP };
    const refusal = await messageOf(train({ ...request, onReport: () => (length = 200) }));
    const [, option, value] = /Lower (\\w+) to (\\d+)/.exec(refusal);
    const { steps } = await resume(out, { env, [option]: Number(value) });
    return [refusal, [steps, (await resume(out, { env, steps: steps + 1, onNotice() {} })).steps]];`);
  expect(refusal).toContain("Lower episodesPerUpdate to 7; a run with a folder can be resumed with that option.");
  expect(steps).toEqual([16 + 1400, 16 + 2800]);
});

test("B9: policies act as they would alone, when there are more than the acting memory holds", async () => {
  const [differences, count, bytes] = await runProgram(`
    const bytes = (await train({ env: cartpole(), steps: 1, envs: 2, rolloutSteps: 4, hidden: [512, 512], memory: 4 }))
      .policy.toBytes({ critic: false });
    const loaded = await loadPolicy(bytes);
    const policies = Array.from({ length: 200 }, (_, index) => {
      const data = loaded.toData();
      return loaded.constructor.from({ ...data, parameters: data.parameters.with(-1, index / 100) });
    });
    const play = (policy) => (policy.act([1, 0, 1, 0], { greedy: true }), policy.probabilities([0, 1, 0, 1])[0]);
    const alone = policies.map((policy) => policy.spawn()).map((policy) => [play(policy), play(policy)]);
    const inTurn = [policies.map(play), policies.map(play)];
    const differences = alone.filter((own, index) => own.some((chance, turn) => chance !== inTurn[turn][index]));
    return [differences.length + 200 - new Set(inTurn[1]).size, memories.length, memories[0].buffer.byteLength];`);
  expect([differences, count]).toEqual([0, 2]);
  // Each of the 200 has over 1 MiB of weights.
  expect(bytes).toBeLessThan(150 * 2 ** 20);
});

describe.runIf(process.platform === "linux")("under ulimit -v of 16 GB", () => {
  const addressLimit = 16_000_000;
  const TRAIN = `let steps = 0;
    const request = { env: cartpole(), ...${JSON.stringify(SHORT)}, threads: 1, onReport: (report) => (steps = report.steps) };
    const message = await messageOf(train(request).then(({ policy }) => policy.act([0, 0, 0, 0])));
    return { message, steps };`;

  test("B9: Node holds 1,000 loaded policies", async () => {
    const bytes = (await train({ env: cartpole(), ...SHORT })).policy.toBytes();
    const program = `const policies = [];
      while (policies.length < 1000) policies.push(await loadPolicy(Uint8Array.of(${bytes})));
      return policies.map((policy) => policy.act([0, 0, 0, 0], { greedy: true }));`;
    const action = (await loadPolicy(bytes)).act([0, 0, 0, 0], { greedy: true });
    expect(await runProgram(program, { addressLimit })).toEqual(new Array(1000).fill(action));
  });

  test("B9: a run works with the flag that it asks for, and without it works or fails before its first step", async () => {
    const [flag, works] = ["--disable-wasm-trap-handler", { message: "no error", steps: 32 }];
    expect(await runProgram(TRAIN, { addressLimit, flags: [flag] })).toEqual(works);
    const refused = { message: expect.stringMatching(`^The system refused memory .*ulimit -v.*${flag}`), steps: 0 };
    expect([works, refused]).toContainEqual(await runProgram(TRAIN, { addressLimit }));
  });
});

test.skipIf(noBrowser)("B9: a page in Chromium holds 1,000 loaded policies", async () => {
  const { policy } = await train({ env: cartpole(), steps: 1 });
  const folder = scratch({ "index.html": '<script src="runtime.js"></script>', policy: policy.toBytes() });
  const entryPoints = [join(ROOT, "dist/runtime.js")];
  buildSync({ entryPoints, bundle: true, globalName: "runtime", outdir: folder });
  const [site, browser] = [await serveFolder(folder), await launch()];
  onTestFinished(() => browser.close().finally(site.close));
  const page = await visit(browser, site.url);
  const chances = await page.evaluate(`(async () => {
    const bytes = await (await fetch("policy")).arrayBuffer();
    const policies = await Promise.all(Array.from({ length: 1000 }, () => runtime.loadPolicy(bytes)));
    return policies.map((policy) => policy.probabilities([0, 1, 0, 1]));
  })()`);
  expect(chances).toEqual(new Array(1000).fill(policy.probabilities([0, 1, 0, 1])));
});
