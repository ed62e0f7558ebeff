import { evaluate, loadPolicy, train, UsageError } from "policygrad";
import { describe, expect, test } from "vitest";
import { counter, drift, numbers, wrap } from "../../test/support/envs.js";
import { KERNEL_BACKENDS, openTrainer } from "../../test/support/internals.js";
import { expectClose } from "../../test/support/numbers.js";
import { Progress } from "./progress.js";

const SHORT = { steps: 6000, hidden: [8] };

async function reportsOf(request) {
  const reports = [];
  await train({ ...SHORT, ...request, onReport: (report) => reports.push(report) });
  return reports;
}

describe.each(["ppo", "a2c", "reinforce"])("%s", (algorithm) => {
  const weights = async (env, options) =>
    (await train({ env, algorithm, ...SHORT, ...options })).policy.toData().parameters;

  test("the same seed gives the same bits, and another seed does not", async () => {
    const first = await weights(drift(), { seed: 7 });
    expect(await weights(drift(), { seed: 7 })).toEqual(first);
    expect(await weights(drift(), { seed: 8 })).not.toEqual(first);
  });

  // Powers of two change no digit, so any fixed ε or unscaled value would show as different bits.
  test.each([false, true])("learning does not depend on the units (continuous: %s)", async (continuous) => {
    const plain = await weights(drift({ continuous }));
    expect(await weights(drift({ continuous, length: 2 ** -20, pay: 2 ** 30 }))).toEqual(plain);
    expect(await weights(drift({ continuous, length: 2 ** 20, pay: 2 ** -30 }))).toEqual(plain);
    expectClose(await weights(drift({ continuous, origin: 1e6 })), plain, 1e-3);
  });

  test("F7: the reported return is the environment's own", async () => {
    const env = counter({ maxSteps: 10, change: (result) => ({ ...result, reward: 100 }) });
    const { policy, meanReturn, meanLength } = await train({ env, algorithm, ...SHORT });
    expect([meanReturn, meanLength, (await evaluate({ policy, env })).meanReturn]).toEqual([1000, 10, 1000]);
  });

  test("a reward that never comes leaves the policy uniform", async () => {
    const { policy } = await train({
      env: counter({ change: (result) => ({ ...result, reward: 0 }) }),
      algorithm,
      ...SHORT,
    });
    expectClose(policy.probabilities([1]), [0.5, 0.5], 1e-3);
  });

  test("F29: evaluating after every update changes nothing", async () => {
    const onReport = async (_, snapshot) =>
      evaluate({ policy: await loadPolicy(snapshot()), env: drift(), episodes: 2 });
    expect(await weights(drift(), { onReport })).toEqual(await weights(drift()));
  });
});

test.each(KERNEL_BACKENDS)("F8: on %s, the update sees exactly the policy that acted", async (backend) => {
  for (const continuous of [false, true]) {
    const options = {
      backend,
      envs: 5,
      rolloutSteps: 31,
      epochs: 1,
      minibatchSize: 1000,
      hidden: [37, 5],
      clipRange: 1e-7,
    };
    const reports = await reportsOf({ env: drift({ continuous }), ...options });
    expect(reports.map((report) => report.clipFraction)).toEqual(reports.map(() => 0));
  }
});

test("F8: two standard normals have an entropy of 2.837877", async () => {
  const [{ entropy }] = await reportsOf({ env: counter({ actionSpace: numbers(2) }), algorithm: "a2c", std: 1 });
  expectClose(entropy, 2.837877);
});

test("the KL stop ends an update early", async () => {
  const moved = async (targetKl) =>
    (await reportsOf({ env: drift(), epochs: 50, learningRate: 0.01, clipRange: "none", targetKl }))[0].approxKl;
  expect(await moved(0.01)).toBeLessThan(0.01);
  expect(await moved("none")).toBeGreaterThan(0.1);
});

test("reports carry the diagnostics, the schedule and the environment's metrics", async () => {
  const env = wrap(drift(), ({ step }) => ({ step: (action) => ({ ...step(action), metrics: { two: 2 } }) }));
  const reports = await reportsOf({
    env,
    envs: 10,
    rolloutSteps: 100,
    steps: 4000,
    learningRate: { from: 0.004, to: 0 },
  });
  expectClose(
    reports.map((report) => [report.steps, report.learningRate]),
    [1000, 0.004, 2000, 0.003, 3000, 0.002, 4000, 0.001],
    1e-12,
  );
  const { metrics, ...figures } = reports[3];
  expect(metrics).toEqual({ two: 2 });
  expect(Object.values(figures).every(Number.isFinite)).toBe(true);
  expect(Object.keys(figures)).toEqual(
    expect.arrayContaining(
      "meanReturn meanLength policyLoss valueLoss entropy approxKl clipFraction explainedVariance stepsPerSecond".split(
        " ",
      ),
    ),
  );
});

test("stopAt waits for 100 episodes", async () => {
  const result = await train({ env: counter(), envs: 1, rolloutSteps: 30, stopAt: 3 });
  expect(result).toMatchObject({ episodes: 100, stoppedBy: "stopAt" });
});

test("F24: a NaN gradient is not applied, and the update is named", async () => {
  const { learner, rollout, collect, estimate, update } = await openTrainer(drift(), { algorithm: "a2c" });
  const iterate = async (spoil) => {
    await collect();
    await estimate();
    if (spoil) rollout.columns.advantages[0] = NaN;
    await update();
  };
  await iterate();
  await iterate();
  await expect(iterate(true)).rejects.toThrow("update 3: the gradient's norm is NaN");
  expect(learner.actor.network.weights.every(Number.isFinite)).toBe(true);
});

test("F27: counters pass 2³¹", () => {
  const progress = new Progress();
  progress.add(2_147_483_600, [], []);
  progress.add(2048, [], []);
  expect(progress.stats().steps).toBe(2_147_485_648);
});

test.each([{ rolloutSteps: 8 }, { epochs: 1e9 }])("F39: timers run and can abort the run, with %o", async (options) => {
  const controller = new AbortController();
  let ticks = 0;
  const timer = setInterval(() => ++ticks === 3 && controller.abort(), 50);
  const { stoppedBy, policy } = await train({ env: drift(), steps: 1e12, signal: controller.signal, ...options });
  clearInterval(timer);
  expect(stoppedBy).toBe("signal");
  expect([0, 1, 2]).toContain(policy.act([0, 1]));
});

test.each([
  [{ gama: 0.9 }, 'Unknown option "gama". Did you mean "gamma"?'],
  [{ ppo: { gamma: 0.9 } }, "Options are not nested"],
  [{ algorithm: "reinforce", clipRange: 0.1 }, "it belongs to ppo, and the algorithm is reinforce"],
  [{ baseline: "mean" }, "it belongs to reinforce"],
  [{ std: 1 }, "it is for continuous actions"],
  [{ gamma: 1.5 }, "Option gamma is 1.5, but it must be a number from 0 to 1"],
  [{ learningRate: "abc" }, 'Option learningRate is "abc"'],
  [{ steps: 0.5 }, "a whole number of at least 1"],
  [{ rolloutSteps: 8, episodesPerUpdate: 8 }, "two ways to cut a batch"],
  [{ hidden: [1e6, 1e6] }, "the limit is 2 GiB"],
  [{ rolloutSteps: 1e9 }, "the limit is 2 GiB"],
  [{ algorithm: "reinforce", episodesPerUpdate: 1e9 }, "the limit is 2 GiB"],
])("F40: %o is refused before any copy is made", async (options, message) => {
  const error = await train({ env: counter({ create: () => expect.unreachable() }), ...options }).catch(
    (error) => error,
  );
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(message);
});

test("the user's options override tuned ones, which override the defaults; the textbook has none", async () => {
  const env = counter({ tuned: { ppo: { gamma: 0.5, epochs: 2 }, a2c: { gamma: 0.25 } } });
  const used = async (options) => (await train({ env, steps: 1, ...options })).options;
  expect(await used({ epochs: 3 })).toMatchObject({ gamma: 0.5, epochs: 3, lambda: 0.95 });
  expect(await used({ algorithm: "a2c" })).toMatchObject({ gamma: 0.25 });
  expect(await used({ preset: "textbook" })).toMatchObject({ gamma: 0.99, optimizer: "sgd" });
});
