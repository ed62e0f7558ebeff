import { setImmediate } from "node:timers/promises";
import { train } from "policygrad";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { policygrad, scratch } from "../../../test/support/command.js";
import { counter, drift, wrap } from "../../../test/support/envs.js";
import { nursery } from "../../../test/support/games.js";
import { BACKENDS, openTrainer } from "../../../test/support/internals.js";
import { UsageError } from "../../base/errors.js";
import { reduceGradient } from "../../learner/tasks.js";
import { platform } from "../../parallel/platform.js";
import { loadAccelerator } from "./accelerators.js";

/** A trainer whose workers have started, and will not be paused however busy the machine is. */
async function withWorkers(env, options) {
  const opened = await openTrainer(env, options);
  const { pool } = opened.trainer.device;
  const args = { model: opened.learner.model, networks: ["actor", "critic"], shards: 1 };
  Object.assign(pool, { contention: { record: () => 0 }, sharableTime: Infinity });
  while (pool.workerTasks === 0) await setImmediate(pool.run(reduceGradient, 2, args));
  return { ...opened, pool };
}

async function iterate({ collect, estimate, update }, updates) {
  const diagnostics = [];
  while (diagnostics.length < 2 * updates) {
    await collect();
    diagnostics.push(await estimate(), await update());
  }
  return diagnostics;
}

const masked = wrap(drift(), (_, { random }) => ({ actionMask: () => [true, random() < 0.5, true] }));

describe.each(BACKENDS)("%s", (backend) => {
  test.each([
    ["ppo, in shards", masked, { envs: 200, rolloutSteps: 10, minibatchSize: 1000, hidden: [100, 50] }],
    ["ppo, with memory", nursery, { memory: 48, envs: 32, minibatchSize: 2048 }],
    ["ppo, continuous", drift({ continuous: true }), { hidden: [40, 40] }],
    [
      "reinforce, in chunks over a buffer that grows",
      drift(),
      { algorithm: "reinforce", episodesPerUpdate: 300, hidden: [128, 128] },
    ],
  ])("any number of threads gives the same bits: %s", async (_, env, options) => {
    const outcome = async (threads) => {
      const opened = await withWorkers(env, { ...options, backend, threads });
      const before = opened.pool.workerTasks;
      const diagnostics = await iterate(opened, 4);
      await opened.trainer.close();
      if (threads > 1) expect(opened.pool.workerTasks).toBeGreaterThan(before);
      return [diagnostics, opened.learner.savePolicy()];
    };
    const alone = await outcome(1);
    for (const threads of [2, 5]) expect(await outcome(threads)).toEqual(alone);
  });
});

test("a worker that ends fails the run", async () => {
  const opened = await withWorkers(drift(), { threads: 2 });
  await opened.pool.workers[0].terminate();
  await expect(iterate(opened, 1)).rejects.toThrow("A learning thread failed: it ended.");
  await opened.trainer.close();
});

test("a worker that throws fails the run, with its message", async () => {
  const { trainer, learner, collect } = await withWorkers(counter(), { threads: 2, envs: 256 });
  learner.actor.network.weights.fill(NaN);
  // The main thread sleeps through its tasks, so the worker gets one and meets the bad weights.
  learner.actor.sampleActions = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
  await expect(async () => {
    for (;;) await collect();
  }).rejects.toThrow("A learning thread failed: The policy's output is not finite");
  await trainer.close();
});

test("a run uses at most eight threads", async () => {
  expect((await train({ env: drift(), steps: 1, threads: 100 })).threads).toBe(8);
});

test.skipIf(!BACKENDS.includes("blas"))(
  "without native code, auto takes a BLAS where a layer is wide enough",
  async () => {
    const spy = vi.spyOn(platform, "loadAccelerator").mockImplementation((name) => {
      if (name === "native") throw new UsageError("This is an ARM processor.");
      return { ...loadAccelerator(name), slow: false };
    });
    onTestFinished(() => spy.mockRestore());
    const backendFor = async (hidden) => (await train({ env: drift(), steps: 1, hidden })).backend;
    expect([await backendFor([16, 16]), await backendFor([64, 64])]).toEqual(["fma", "blas"]);
  },
);

test("asking for a BLAS that is not there says how to get one", async () => {
  const [folder, env] = [scratch(), { POLICYGRAD_BLAS: "/no/such/library.so" }];
  expect(await policygrad(folder, "train pendulum --backend blas", { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("apt install libopenblas0-pthread"),
  });
});
