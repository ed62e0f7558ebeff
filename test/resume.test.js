import {
  appendFileSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { evaluate, loadPolicy, resume, train } from "policygrad";
import { expect, test } from "vitest";
import { RandomStream } from "../src/base/random.js";
import { ActionLog } from "../src/rollout/in-flight.js";
import { readCheckpoint, writeCheckpoint } from "../src/training/checkpoint.js";
import { policygrad, ROOT, scratch } from "./support/command.js";
import { counter, drift, numbers, wrap } from "./support/envs.js";
import { crowd, exit } from "./support/hard-tasks.js";
import { readLog, stopAfter } from "./support/runs.js";

const FAULTY = readFileSync(join(ROOT, "test/support/faulty.js"));
const SMALL = { hidden: [8], envs: 4, rolloutSteps: 64, steps: 4096, learningRate: { from: 0.001, to: 0 } };
const read = (...path) => readFileSync(join(...path));
const kept = (run) => ["policy.safetensors", "best.safetensors"].map((name) => read(run, name));

test.each([
  ["ppo", 2],
  ["a2c", 0],
  ["reinforce", 2],
])(
  "killed at twenty random moments, a run of %s on %d workers ends as an uninterrupted one does",
  async (algorithm, workers) => {
    const folder = scratch({ "env.js": FAULTY });
    const batch = algorithm === "reinforce" ? "--episodes-per-update 12" : "--rollout-steps 23";
    const line = `train env.js --algorithm ${algorithm} ${batch} --envs 5 --hidden 16 --steps 60000 --eval-every 5000 --eval-episodes 5 --snapshots 3 --json --out`;
    await policygrad(folder, `${line} whole`);

    const { random } = new RandomStream(workers);
    for (let kill = 0; kill < 20; kill++) {
      // After a few reports and a little more, which lands in any part of an update or of a save.
      const [reports, delay] = [1 + random.int(8), random.uniform(0, 6)];
      const onOutput = (child, { stdout }) =>
        stdout.split("\n").length > reports && setTimeout(() => child.kill("SIGKILL"), delay);
      const flags = `--workers ${workers} --checkpoint-every ${kill % 2 === 0 ? 0 : 0.02}`;
      await policygrad(folder, `${kill === 0 ? `${line} killed` : "resume killed --json"} ${flags}`, { onOutput });
    }
    expect(await policygrad(folder, "resume killed --checkpoint-every 9")).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining("restart"),
    });

    const [whole, killed] = [join(folder, "whole"), join(folder, "killed")];
    expect(kept(killed)).toEqual(kept(whole));
    expect(readLog(killed)).toEqual(readLog(whole));
    const snapshots = (run) => readdirSync(join(run, "snapshots")).map((name) => [name, read(run, "snapshots", name)]);
    expect([snapshots(killed), snapshots(killed).length]).toEqual([snapshots(whole), 3]);
  },
);

test("F33: a resumed run goes on at step 2048 and rate 0.0005, to the same bits", async () => {
  const out = join(scratch(), "run");
  const env = drift({ continuous: true });
  expect(await train({ env, ...SMALL, out, ...stopAfter(2048) })).toMatchObject({ steps: 2048, stoppedBy: "signal" });
  const reports = [];
  const { policy } = await resume(out, { env, onReport: (report) => reports.push(report) });
  expect(reports[0]).toMatchObject({ steps: 2304, learningRate: 0.0005 });
  expect(policy.parameters).toEqual((await train({ env, ...SMALL })).policy.parameters);
});

test.each([
  [
    "uses Math.random",
    wrap(drift(), ({ step }) => ({ step: (action) => ({ ...step(action), reward: Math.random() }) })),
    /did not replay the same/,
  ],
  ["is live", { ...drift(), live: true }, /4 episodes .* restart, as the environment is live/],
])("F33: where the environment %s, the user is told that episodes restart", async (_, env, message) => {
  const [out, notices] = [join(scratch(), "run"), []];
  await train({ env, ...SMALL, out, ...stopAfter(2048) });
  expect((await resume(out, { env, onNotice: (notice) => notices.push(notice) })).steps).toBe(4096);
  expect(notices).toEqual([expect.stringMatching(message)]);
});

test("A20: a live run that is resumed with nothing to do, and then extended, plays new episodes", async () => {
  const [out, draws] = [join(scratch(), "run"), []];
  const noting = ({ reset }) => ({ reset: () => draws[draws.push(reset()) - 1] });
  const settings = { env: { ...wrap(drift(), noting), live: true }, onNotice() {} };
  await train({ env: settings.env, ...SMALL, out });
  await resume(out, settings);
  await resume(out, { ...settings, steps: 8192 });
  expect(new Set(draws.map(String)).size).toBe(draws.length);
});

test.each([
  ["a character is paid after it left", { env: exit("late", 40).env, rolloutSteps: 7 }],
  ["a game is played again from another slot", { env: crowd("few", 6, 2).env, opponent: "random", rolloutSteps: 7 }],
])("F33: a resumed run ends on the same bits where %s", async (_, { env, ...options }) => {
  const out = join(scratch(), "run");
  await train({ env, ...SMALL, ...options, out, ...stopAfter(1000) });
  await resume(out, { env, ...stopAfter(2500) });
  const { policy } = await train({ env, ...SMALL, ...options });
  expect((await resume(out, { env })).policy.parameters).toEqual(policy.parameters);
});

test("an episode that lasts many rollouts is replayed, and one that never ends is not logged for ever", async () => {
  const out = join(scratch(), "run");
  const env = {
    ...wrap(drift(), ({ step }) => ({ step: (action) => ({ ...step(action), terminated: false }) })),
    maxSteps: undefined,
  };
  await train({ env, ...SMALL, out, ...stopAfter(1024) });
  await resume(out, { env, ...stopAfter(3072) });
  expect((await resume(out, { env })).policy.parameters).toEqual((await train({ env, ...SMALL })).policy.parameters);

  const log = new ActionLog(1, 1);
  for (let step = 0; step <= 100_000; step++) log.append(Float64Array.of(0), 0);
  expect(log.read()).toBeUndefined();
});

test("F39: an abort in the middle of a long step leaves a checkpoint that resumes exactly", async () => {
  const [out, stop] = [join(scratch(), "run"), new AbortController()];
  let calls = 0;
  const hanging = wrap(drift(), ({ step }) => ({
    step: (action) => (++calls === 1000 ? new Promise(() => stop.abort()) : step(action)),
  }));
  await train({ env: hanging, ...SMALL, out, signal: stop.signal });
  expect((await resume(out, { env: drift() })).policy.parameters).toEqual(
    (await train({ env: drift(), ...SMALL })).policy.parameters,
  );
  expect(readLog(out).map((row) => Number(row.steps))).toEqual(
    Array.from({ length: 16 }, (_, update) => 256 * (update + 1)),
  );
});

test("an abort in the first update, or in the middle of a replay, loses nothing", async () => {
  const out = join(scratch(), "run");
  const stuck = () => {
    const stop = new AbortController();
    return { signal: stop.signal, env: wrap(drift(), () => ({ step: () => new Promise(() => stop.abort()) })) };
  };
  await train({ ...stuck(), ...SMALL, out });
  expect(existsSync(join(out, "policy.safetensors"))).toBe(true);
  await resume(out, { env: drift(), ...stopAfter(1024) });
  expect(await resume(out, stuck())).toMatchObject({ stoppedBy: "signal", steps: 1024 });
  expect((await resume(out, { env: drift() })).policy.parameters).toEqual(
    (await train({ env: drift(), ...SMALL })).policy.parameters,
  );
});

test.each(["SIGINT", "SIGTERM"])("F39: %s saves the run, which resumes after its project has moved", async (signal) => {
  const folder = scratch({ "here/env.js": FAULTY });
  const onOutput = (child) => child.killed || child.kill(signal);
  const stopped = await policygrad(join(folder, "here"), "train env.js --steps 1e9 --json --out runs/a", { onOutput });
  const { steps } = stopped.result();
  renameSync(join(folder, "here"), join(folder, "there"));
  const { lines, stderr } = await policygrad(folder, `resume there/runs/a --json --steps ${steps + 4096}`);
  expect([stopped.status, lines().map((line) => line.steps - steps)]).toEqual([130, [2048, 4096, 4096]]);
  expect(stderr).toContain("schedules are stretched");
});

test("a finished run says so; a new total extends it, and stretches its schedules", async () => {
  const [out, notices, reports] = [join(scratch(), "run"), [], []];
  const settings = {
    env: drift(),
    onNotice: (notice) => notices.push(notice),
    onReport: (report) => reports.push(report),
  };
  await train({ env: drift(), ...SMALL, out });
  await resume(out, settings);
  await expect(resume(out, { ...settings, steps: 100 })).rejects.toThrow("it has taken 4096 already");
  await resume(out, { ...settings, steps: 8192, ...stopAfter(4097) });
  expect((await resume(out, settings)).steps).toBe(8192);
  expect(notices).toEqual([expect.stringContaining("has finished"), expect.stringContaining("now lasts 8192 steps")]);
  expect(reports[0].learningRate).toBeCloseTo(0.001 * (1 - 4352 / 8192), 12);
});

test("a run that stopped at its target goes on with --steps, also by another path to its folder", async () => {
  const folder = scratch({ "env.js": FAULTY, "disk/deep/keep": "" });
  symlinkSync(join(folder, "disk/deep"), join(folder, "link"));
  expect(
    (await policygrad(folder, "train env.js --steps 8192 --stop-at=-1000 --json --out link/run")).result().steps,
  ).toBeLessThan(8192);
  expect((await policygrad(folder, "resume disk/deep/run --steps 8192 --json")).result().steps).toBe(8192);
});

test("F27: counters pass 2³¹ in logs, schedules and checkpoints", async () => {
  const out = join(scratch(), "run");
  await train({ env: drift(), steps: 2 ** 32, evalEvery: "none", out, ...stopAfter(1) });
  const checkpoint = readCheckpoint(read(out, "checkpoint.safetensors"));
  checkpoint.arrays["progress.counts"][0] = 2_147_483_600;
  writeFileSync(join(out, "checkpoint.safetensors"), writeCheckpoint(checkpoint));
  await resume(out, { env: drift(), ...stopAfter(1) });
  expect(readLog(out).at(-1)).toMatchObject({ steps: "2147485648", learningRate: expect.stringMatching(/^0.001000/) });
  expect(readCheckpoint(read(out, "checkpoint.safetensors")).arrays["progress.counts"][0]).toBe(2_147_485_648);
});

test("F29: evaluation picks the best policy, and leaves training as it was", async () => {
  const out = join(scratch(), "run");
  // The reward turns round halfway, in training alone.
  let [copies, calls] = [0, 0];
  const turning = () =>
    wrap(drift(), ({ step }) => {
      const training = copies++ < 16;
      return {
        step: (action) =>
          ((result) => (training && ++calls > 20_000 ? { ...result, reward: -result.reward } : result))(step(action)),
      };
    });
  const options = { steps: 50_000, learningRate: 0.003, hidden: [16] };
  const { policy, best } = await train({ env: turning(), ...options, out, evalEvery: 1 });
  [copies, calls] = [0, 0];
  expect(policy.parameters).toEqual((await train({ env: turning(), ...options })).policy.parameters);
  const [latest, chosen] = await Promise.all(
    kept(out).map(async (bytes) => evaluate({ env: drift(), policy: await loadPolicy(bytes) })),
  );
  expect(chosen.meanReturn).toBeGreaterThan(latest.meanReturn + 5);
  expect(Math.abs(best.meanReturn - chosen.meanReturn)).toBeLessThan(
    3 * Math.hypot(best.standardError, chosen.standardError),
  );
});

test("F34: a write that fails leaves the last good checkpoint, and a damaged one is refused", async () => {
  const out = join(scratch(), "run");
  await train({ env: drift(), ...SMALL, out, ...stopAfter(1024) });
  const good = read(out, "checkpoint.safetensors");
  mkdirSync(join(out, "checkpoint.safetensors.partial"));
  await expect(resume(out, { env: drift() })).rejects.toThrow("Could not write");
  expect(read(out, "checkpoint.safetensors")).toEqual(good);

  for (const [bytes, message] of [
    [good.subarray(0, good.length / 2), "cut short"],
    [Uint8Array.from(good).with(good.length - 9, 77), "altered"],
    [read(out, "policy.safetensors"), "not a policygrad checkpoint"],
    [Buffer.from(good.toString("latin1").replace('"version":"2"', '"version":"9"'), "latin1"), "newer"],
  ]) {
    writeFileSync(join(out, "checkpoint.safetensors"), bytes);
    await expect(resume(out, { env: drift() })).rejects.toThrow(message);
  }
});

test("F35: other spaces, altered options and a missing environment are refused", async () => {
  const out = join(scratch(), "run");
  await train({ env: drift(), ...SMALL, out, ...stopAfter(1024) });
  await expect(resume(out, { env: counter({ observationSpace: numbers(5) }) })).rejects.toThrow(/box\(2\).*box\(5\)/);
  await expect(resume(out)).rejects.toThrow("trained on an object");
  await expect(resume(out, { env: drift(), gamma: 0.5 })).rejects.toThrow('Unknown option to resume with "gamma"');
  writeFileSync(join(out, "run.json"), `${read(out, "run.json")}`.replace('"gamma": 0.99', '"gamma": 0.5'));
  await expect(resume(out, { env: drift() })).rejects.toThrow("its gamma is not the checkpoint's");
  await expect(train({ env: drift(), snapshots: 3 })).rejects.toThrow("there is no out");
});

test("two processes cannot write to one run, though they can to a copy of it", async () => {
  const folder = scratch();
  let rivals;
  const onOutput = (child) => {
    if (rivals) return;
    cpSync(join(folder, "run"), join(folder, "copy"), { recursive: true });
    rivals = Promise.all(["resume run", "resume copy --steps 1000"].map((line) => policygrad(folder, line))).finally(
      () => child.kill(),
    );
  };
  await policygrad(folder, "train cartpole --steps 1e12 --checkpoint-every 1e6 --json --out run", { onOutput });
  expect(await rivals).toMatchObject([
    { status: 1, stderr: expect.stringMatching(/run is in use by process \d+/) },
    { status: 0 },
  ]);
  expect(readdirSync(join(folder, "run")).filter((name) => name.startsWith("."))).toEqual([]);
});

test("the log takes a late metric and a torn row, and names stay text", async () => {
  const out = join(scratch(), "run");
  let calls = 0;
  const env = wrap(drift(), ({ step }) => ({
    step: (action) => ({ ...step(action), metrics: ++calls > 1500 ? { '=late,"x"\n': -1 } : {} }),
  }));
  await train({ env, ...SMALL, out, ...stopAfter(1024) });
  appendFileSync(join(out, "progress.csv"), "12");
  await resume(out, { env, ...stopAfter(3072) });
  await resume(out, { env });
  const [header, ...rows] = `${read(out, "progress.csv")}`.trim().split("\n");
  expect(header).toMatch(/^steps,.*,evalReturn,"metrics.=late,""x"" "$/);
  expect([rows.length, rows[0].endsWith(",,"), rows[15].endsWith(",,-1")]).toEqual([16, true, true]);
});

test("the logs of a long run grow only with the logarithm of its length", async () => {
  const out = join(scratch(), "run");
  await train({ env: counter(), algorithm: "a2c", hidden: [], envs: 1, rolloutSteps: 1, steps: 32_000, out });
  expect(readLog(out).length).toBe(2000 + 4 * 1000);
});

test("a run starts from a saved policy, also on a changed environment, and is resumable from its first moment", async () => {
  const folder = scratch();
  const { policy: start } = await train({ env: drift({ continuous: true }), hidden: [16], steps: 60_000 });
  const env = drift({ continuous: true, pay: 1000 });
  const still = await train({ env, startFrom: start, learningRate: 0, steps: 5000 });
  expect(still.policy.toBytes({ critic: false })).toEqual(start.toBytes({ critic: false }));
  const tuned = await train({ env, startFrom: start, steps: 5000, out: join(folder, "run") });
  expect(tuned.meanReturn).toBeGreaterThan((await train({ env, steps: 5000 })).meanReturn / 2);

  renameSync(join(folder, "run/checkpoint.safetensors"), join(folder, "checkpoint"));
  await expect(resume(join(folder, "run"), { env })).rejects.toThrow("would replace the run's policy");
  renameSync(join(folder, "run/policy.safetensors"), join(folder, "policy"));
  expect((await resume(join(folder, "run"), { env })).policy.parameters).toEqual(tuned.policy.parameters);
  await expect(train({ env, startFrom: start, hidden: [8] })).rejects.toThrow(
    "set by the policy that the run starts from, to [16]",
  );
  await expect(train({ env: drift(), startFrom: start })).rejects.toThrow("The policy has");

  await policygrad(folder, "train cartpole --stop-at 475 --out first");
  expect(
    (await policygrad(folder, "train cartpole --start-from first --steps 5000 --json")).result().meanReturn,
  ).toBeGreaterThan(400);
});
