import { train } from "policygrad";
import { describe, expect, test, vi } from "vitest";
import { policygrad, scratch } from "../../../test/support/command.js";
import { counter, drift, wrap } from "../../../test/support/envs.js";
import { BACKENDS, openTrainer } from "../../../test/support/internals.js";
import { expectClose } from "../../../test/support/numbers.js";
import { Job } from "../../learner/model.js";
import { ContentionMonitor } from "./contention-monitor.js";

/** A trainer whose helpers have started, and will not be rested however busy the machine is. */
async function withHelpers(env, options) {
  const opened = await openTrainer(env, options);
  const { team } = opened.trainer.learner;
  team.crowding = { afterJob: () => 0 };
  while (team.helped === 0) team.run(Job.gather, 2);
  return { ...opened, team };
}

async function iterate({ trainer, coefficients, yielder }, updates) {
  const diagnostics = [];
  for (let update = 0; update < updates; update++) {
    await trainer.collect(yielder);
    diagnostics.push(await trainer.estimate(coefficients, yielder), await trainer.update(coefficients, yielder));
  }
  return diagnostics;
}

const masked = wrap(drift(), (_, { random }) => ({ actionMask: () => [true, random() < 0.5, true] }));

describe.each(BACKENDS)("%s", (backend) => {
  test.each([
    ["ppo, in shards", masked, { envs: 200, rolloutSteps: 10, minibatchSize: 1000, hidden: [100, 50] }],
    ["ppo, continuous", drift({ continuous: true }), { hidden: [40, 40] }],
    [
      "reinforce, in waves over a table that grows",
      drift(),
      { algorithm: "reinforce", episodesPerUpdate: 300, hidden: [128, 128] },
    ],
  ])("any number of threads gives the same bits: %s", async (_, env, options) => {
    const outcome = async (threads) => {
      const opened = await withHelpers(env, { ...options, backend, threads });
      const before = opened.team.helped;
      const diagnostics = await iterate(opened, 4);
      await opened.trainer.close();
      if (threads > 1) expect(opened.team.helped).toBeGreaterThan(before);
      return [diagnostics, opened.trainer.learner.models.networks.map(({ optimizer }) => optimizer.parameters.slice())];
    };
    const alone = await outcome(1);
    for (const threads of [2, 5]) expect(await outcome(threads)).toEqual(alone);
  });

  // The reference networks are too small to reach a BLAS or to be cut into shards, so this ties large ones to them.
  test("a large gradient is that of the portable kernels", async () => {
    const gradientOn = async (backend) => {
      const options = {
        backend,
        threads: 1,
        algorithm: "a2c",
        envs: 64,
        hidden: [100, 128],
        optimizer: "sgd",
        learningRate: 0.1,
      };
      const opened = await openTrainer(drift({ continuous: true }), options);
      await iterate(opened, 3);
      return opened.trainer.learner.models.networks.map(({ optimizer }) => optimizer.gradient);
    };
    expectClose(await gradientOn(backend), await gradientOn("portable"), 1e-5);
  });
});

test("helpers rest for longer and longer while the process gets one core, and not while it gets two", () => {
  const restsWith = (cores) => {
    const [crowding, rests] = [new ContentionMonitor(), []];
    for (let now = 1; now <= 160; now++) {
      vi.spyOn(process, "cpuUsage").mockReturnValue({ user: 1000 * cores * now, system: 0 });
      rests.push(crowding.afterJob(now - 1, now));
    }
    vi.restoreAllMocks();
    return rests.filter(Boolean);
  };
  expect([restsWith(1), restsWith(2)]).toEqual([[100, 400, 1600, 4000], []]);
});

test("a helper that ends fails the run", async () => {
  const opened = await withHelpers(drift(), { threads: 2 });
  await opened.team.helpers[0].terminate();
  await expect(iterate(opened, 1)).rejects.toThrow("A learning thread failed: it ended.");
  await opened.trainer.close();
});

test("a helper that throws fails the run, with its message", async () => {
  const { trainer, team, yielder } = await withHelpers(counter(), { threads: 2, envs: 256 });
  trainer.learner.actor.parameters.fill(NaN);
  team.own = { perform() {} };
  await expect(async () => {
    for (;;) await trainer.collect(yielder);
  }).rejects.toThrow("A learning thread failed: The policy's output is not finite");
  await trainer.close();
});

test.skipIf(!BACKENDS.includes("blas"))(
  "auto takes a BLAS only where a layer is wide enough for it to pay",
  async () => {
    expect((await train({ env: drift(), steps: 1, hidden: [16, 16] })).backend).toBe("fma");
    expect((await train({ env: drift(), steps: 1, threads: 100 })).threads).toBe(8);
  },
);

test("with no BLAS, auto does without, and asking for one says how to get it", async () => {
  const [folder, env] = [scratch(), { POLICYGRAD_BLAS: "/no/such/library.so" }];
  expect((await policygrad(folder, "train pendulum --steps 1 --json", { env })).result().backend).toBe("fma");
  expect(await policygrad(folder, "train pendulum --backend blas", { env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("apt install libopenblas0-pthread"),
  });
});
