// Sweeps, here and over a queue, and training over a queue. The queue is a real server.
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Redis } from "ioredis";
import { describe, expect, onTestFinished, test } from "vitest";
import { policygrad, ROOT, scratch } from "./support/command.js";
import { noServer, PASSWORD, startServer, startWorker } from "./support/queue.js";
import { readLog } from "./support/runs.js";

const SLOW = readFileSync(join(ROOT, "test/support/slow.js"), "utf8");
const SWEEP = `
env: ./env.js
options: { steps: 40_000, hidden: [8], backend: portable }
seeds: 3
grid:
  learningRate: [0, 3e-3]
`;
const eventually = (read) => expect.poll(read, { timeout: 60_000 });
const policyOf = (...run) => readFileSync(join(...run, "policy.safetensors"));
const scoresOf = ({ ranking }) =>
  ranking.map(({ varied, trials }) => [varied, trials.map(({ seed, score }) => [seed, score])]);
const trialsIn = (...outcomes) =>
  outcomes.flatMap((outcome) => outcome.lines().filter(({ type }) => type === "trial")).map(({ folder }) => folder);

/** Settings that call `act` once, when the command has printed so many lines. */
function afterLines(count, act) {
  let acted = false;
  return {
    onOutput(child, { stdout }) {
      if (acted || stdout.split("\n").length <= count) return;
      acted = true;
      act(child);
    },
  };
}

test("a sweep ranks its candidates, and its best options train the same policy again", async () => {
  const folder = scratch({ "lab/env.js": SLOW, "lab/rates.yaml": SWEEP });
  const { ranking, best, report } = (await policygrad(folder, "sweep lab/rates.yaml --json")).result();
  expect(ranking.map(({ varied }) => varied.learningRate)).toEqual([0.003, 0]);
  expect(ranking[0].interval[0]).toBeGreaterThan(ranking[1].interval[1]);
  expect(readFileSync(join(folder, report), "utf8")).toContain("interquartile mean");

  const [{ folder: trial, score }] = ranking[0].trials;
  expect((await policygrad(folder, `eval ${trial} --json`)).result().meanReturn).toBe(score);
  await policygrad(folder, `train lab/env.js --config ${best} --out again`);
  expect(policyOf(folder, "again")).toEqual(policyOf(folder, trial));

  // More seeds add trials. A comment changes nothing, and other code makes every trial a new one.
  const added = async () => trialsIn(await policygrad(folder, "sweep lab/rates.yaml --json")).length;
  writeFileSync(join(folder, "lab/rates.yaml"), SWEEP.replace("seeds: 3", "seeds: 4"));
  writeFileSync(join(folder, "lab/env.js"), `// A comment.\n${SLOW}`);
  expect(await added()).toBe(2);
  writeFileSync(join(folder, "lab/env.js"), SLOW.replace("maxSteps: 10", "maxSteps: 9"));
  expect(await added()).toBe(8);
});

let wholeSweep;
/** The scores of SWEEP when nothing disturbs it. Three tests compare with them, and it is run once. */
function undisturbedScores() {
  wholeSweep ??= policygrad(scratch({ "env.js": SLOW, "rates.yaml": SWEEP }), "sweep rates.yaml --json");
  return wholeSweep.then(({ result }) => scoresOf(result()));
}

test.each(["SIGINT", "SIGKILL"])("after %s, a sweep does only what is missing, to the same scores", async (signal) => {
  const folder = scratch({ "env.js": SLOW, "rates.yaml": SWEEP });
  const first = await policygrad(
    folder,
    "sweep rates.yaml --json",
    afterLines(2, (child) => child.kill(signal)),
  );
  const second = await policygrad(folder, "sweep rates.yaml --json");
  expect(first.status).toBe(signal === "SIGINT" ? 130 : null);
  expect(scoresOf(second.result())).toEqual(await undisturbedScores());
  expect(new Set(trialsIn(first, second)).size).toBe(trialsIn(first, second).length);
  expect(trialsIn(second).length).toBeLessThan(5);
});

test("F38: a trial that never returns fails, and one in a competitive game is scored against chance", async () => {
  const folder = scratch({
    "env.js": SLOW.replace('if (fails) throw new Error("boom");', "while (action > 0 && random() < 2) {}"),
    "stuck.yaml": "env: ./env.js\noptions: { envs: 1, stepTimeout: 1 }\nseeds: 1",
    "game.yaml": "env: tic-tac-toe\noptions: { steps: 50000, envs: 1, hidden: [16] }\nseeds: 1\ngreedy: true",
  });
  expect((await policygrad(folder, "sweep stuck.yaml")).stdout).toContain("failed: The environment is stuck");
  expect((await policygrad(folder, "sweep game.yaml --json")).result().ranking[0].score).toBeGreaterThan(0.3);
});

test("B17: best.yaml has the highest score, and the table shows its failed seed", async () => {
  const folder = scratch({
    "env.js": SLOW,
    "rates.yaml": SWEEP.replace("seeds: 3", "seeds: 2").replace("40_000", "20_000"),
  });
  const { ranking } = (await policygrad(folder, "sweep rates.yaml --json")).result();
  // With its score gone and its record damaged, this trial is tried again and fails.
  const [{ folder: trial }] = ranking[0].trials;
  rmSync(join(folder, `${trial}.json`));
  writeFileSync(join(folder, trial, "run.json"), "{");
  expect((await policygrad(folder, "sweep rates.yaml")).stdout).toMatch(/^ *1 +0\.003 .* 1 of 2 \(1 failed\)/m);
  expect(readFileSync(join(folder, "sweeps/rates/best.yaml"), "utf8")).toContain("learningRate: 0.003");
});

test("a trial that fails is recorded and the rest go on, but a wrong file starts none", async () => {
  const folder = scratch({
    "env.js": SLOW,
    "big.yaml": "env: ./env.js\noptions: { steps: 100 }\nseeds: 1\ngrid: { hidden: [[100000, 100000], [4]] }",
    "typo.yaml": SWEEP.replace("learningRate", "learningrate"),
    "boom.yaml": `${SWEEP}envOptions: { fails: true }`,
  });
  const { ranking } = (await policygrad(folder, "sweep big.yaml --json")).result();
  expect(ranking.map(({ trials }) => trials[0])).toMatchObject([
    { score: expect.any(Number) },
    { error: expect.stringContaining("Too large") },
  ]);
  expect(await policygrad(folder, "sweep typo.yaml")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('"learningRate"'),
  });
  expect(await policygrad(folder, "sweep boom.yaml")).toMatchObject({
    status: 1,
    stdout: expect.stringContaining("threw: boom"),
  });
  expect(await policygrad(folder, "sweep big.yaml --out .")).toMatchObject({ status: 2 });
  expect(readdirSync(join(folder, "sweeps"))).toEqual(["big", "boom"]);
});

describe.skipIf(noServer)("over a queue", () => {
  /** A learner's folder, and a worker's that shares nothing with it. */
  async function setUp() {
    const server = await startServer();
    onTestFinished(server.stop);
    const [here, there] = [scratch({ "env.js": SLOW, "rates.yaml": SWEEP }), scratch({ "sim/copy.js": SLOW })];
    const hire = async (...words) => {
      const worker = await startWorker(there, server.url, ...(words.length > 0 ? words : ["sim/copy.js"]));
      onTestFinished(() => worker.stop());
      return worker;
    };
    return { server, here, there, hire, queue: `--queue ${server.url}` };
  }
  const TRAIN = "train env.js --backend portable --hidden 8 --episodes-per-update 12 --json";

  async function expectNoJobs({ url }) {
    const client = new Redis(url);
    onTestFinished(() => client.disconnect());
    expect(
      (await client.keys("*")).filter((key) => !/:(meta|id|events|marker|stalled|stalled-check)$/.test(key)),
    ).toEqual([]);
  }

  test("one worker or three give the weights of a local run, also to runs that share the server", async () => {
    const { server, here, hire, queue } = await setUp();
    const lines = [
      `${TRAIN} --algorithm reinforce --steps 6000`,
      `${TRAIN} --algorithm ppo --steps 1500 --env-option wait=1`,
      "train tic-tac-toe --backend portable --hidden 8 --memory 4 --pool-size 2 --episodes-per-update 50 --steps 4000 --json",
    ];
    await Promise.all(lines.map((line, index) => policygrad(here, `${line} --out local-${index}`)));
    for (const more of [1, 2]) {
      await Promise.all(Array.from({ length: more }, () => hire("sim/copy.js", "tic-tac-toe")));
      const runs = lines.map(async (line, index) => {
        expect(await policygrad(here, `${line} ${queue} --out queued-${more}-${index}`)).toMatchObject({
          status: 0,
          stderr: "",
        });
        expect(policyOf(here, `queued-${more}-${index}`)).toEqual(policyOf(here, `local-${index}`));
        expect(readLog(join(here, `queued-${more}-${index}`))).toEqual(readLog(join(here, `local-${index}`)));
      });
      await Promise.all(runs);
    }
    await expectNoJobs(server);
  });

  test("so they do when a worker is killed in mid-job, the server restarts, and the learner is resumed", async () => {
    const { server, here, there, hire, queue } = await setUp();
    const line = `${TRAIN} --steps 4000 --env-option wait=1`;
    await policygrad(here, `${line} --out local`);
    await Promise.all([hire(), hire()]);
    writeFileSync(join(there, "trap"), "");
    const first = await policygrad(
      here,
      `${line} ${queue} --out queued`,
      afterLines(5, (child) => child.kill("SIGINT")),
    );
    const second = await policygrad(here, `resume queued --json ${queue}`, afterLines(3, server.restart));
    expect([first.status, second.status, existsSync(join(there, "victim"))]).toEqual([130, 0, true]);
    expect(second.stderr).toContain("Lost the queue");
    expect(policyOf(here, "queued")).toEqual(policyOf(here, "local"));
  });

  test("a sweep survives the same faults and its own interruption, with no trial lost or counted twice", async () => {
    const { server, here, there, hire, queue } = await setUp();
    await Promise.all([hire(), hire()]);
    writeFileSync(join(there, "trap"), "");
    const line = `sweep rates.yaml --json ${queue}`;
    const first = await policygrad(
      here,
      line,
      afterLines(1, (child) => child.kill("SIGINT")),
    );
    const second = await policygrad(here, line, afterLines(1, server.restart));
    expect([first.status, second.status, existsSync(join(there, "victim"))]).toEqual([130, 0, true]);
    expect(scoresOf(second.result())).toEqual(await undisturbedScores());
    expect([trialsIn(first, second).length, new Set(trialsIn(first, second)).size]).toEqual([6, 6]);
    const [{ folder: trial }] = second.result().ranking[0].trials;
    expect(await policygrad(here, `resume ${trial} --steps 45000`)).toMatchObject({ status: 0 });
    await expectNoJobs(server);
  });

  test("a worker drops the trial of a sweep that has gone, and survives an environment that exits", async () => {
    const { server, here, there, hire, queue } = await setUp();
    for (const file of [join(here, "env.js"), join(there, "sim/copy.js")])
      writeFileSync(file, SLOW.replace('throw new Error("boom")', "process.exit(3)"));
    writeFileSync(join(here, "long.yaml"), "env: ./env.js\nseeds: 1\ngrid: { steps: [100, 1e12] }");
    await hire();
    await policygrad(
      here,
      `sweep long.yaml ${queue}`,
      afterLines(1, (child) => child.kill("SIGINT")),
    );
    expect((await policygrad(here, `${TRAIN} --env-option fails=true ${queue}`)).stderr).toContain(
      "process.exit(3) was called",
    );
    expect(await policygrad(here, `${TRAIN} --steps 1 ${queue}`)).toMatchObject({ status: 0 });
    await expectNoJobs(server);
  });

  test("it says that it is waiting, and a worker's failure is the run's", async () => {
    const { here, hire, queue } = await setUp();
    let stderr = "";
    const onOutput = (_, output) => ({ stderr } = output);
    const run = policygrad(here, `${TRAIN} --env-option fails=true ${queue}`, { onOutput });
    await eventually(() => stderr).toContain("Waiting for a worker");
    const worker = await hire();
    expect(await run).toMatchObject({ status: 1, stderr: expect.stringMatching(/On a worker: .* threw: boom/) });
    expect(stderr).toMatch(/Error: boom\n.*copy\.js/);
    expect(await worker.stop("SIGINT")).toEqual([0, null]);
  });

  test("another version of the environment is refused, and so is text that could name a file", async () => {
    const { here, hire, queue } = await setUp();
    await hire("sim/copy.js", "--env-option", "map=a.json");
    const refusal = async (words, folder = here) =>
      (await policygrad(folder, `${TRAIN} --steps 1 ${queue} ${words}`)).stderr;
    expect(await refusal("--env-option map=a.json --env-option wait=1")).toBe("");
    const edited = scratch({ "env.js": SLOW.replace("reward: -miss", "reward: miss") });
    // Each waits some seconds for other workers, so they wait together.
    const refusals = await Promise.all([
      refusal("--env-option map=b.json"),
      refusal("--env-option map=a.json", edited),
    ]);
    expect(refusals[0]).toContain("other text in an --env-option");
    expect(refusals[1]).toContain("a different version of the environment");
    expect((await policygrad(here, `train env.js ${queue}`)).stderr).toContain("--episodes-per-update");
  });

  test("the password is in no output and no file, whatever goes wrong", async () => {
    const { server, here, hire, queue } = await setUp();
    const worker = await hire();
    const train = (words) => policygrad(here, `${TRAIN} --steps 300 ${words}`);
    const outcomes = [await train(queue), await policygrad(here, `sweep rates.yaml ${queue}`)];
    outcomes.push(
      await train(queue.replace("@", "x@")),
      await train(`--queu=${server.url}`),
      await train(queue.replace("@", "@hush#@")),
    );
    const bare = `${TRAIN} --steps 1 ${queue.replace(/:[^/]*@/, "")}`;
    expect((await policygrad(here, bare)).stderr).toContain("it needs a password");
    expect(await policygrad(here, bare, { env: { POLICYGRAD_QUEUE_PASSWORD: PASSWORD } })).toMatchObject({ status: 0 });
    await server.stop();
    outcomes.push(await train(queue), await policygrad(here, `worker env.js ${queue}`));
    expect(outcomes.map(({ status }) => status)).toEqual([0, 0, 1, 2, 2, 1, 1]);
    expect(outcomes.at(-1).stderr).toContain("Could not reach the queue at 127.0.0.1");
    const files = readdirSync(here, { recursive: true })
      .map((name) => join(here, name))
      .filter((path) => statSync(path).isFile());
    const texts = [
      worker.output,
      ...outcomes.flatMap(({ stdout, stderr }) => [stdout, stderr]),
      ...files.map((path) => readFileSync(path, "latin1")),
    ];
    expect(texts.filter((text) => text.includes(PASSWORD.slice(0, 4)))).toEqual([]);
  });
});
