// Times policygrad beside its peers, in one run. It needs Linux, two cores, a BLAS, and micromamba to set the peers up.
// Usage: npm run bench -- [SECTION…] [--rounds 3] [--seconds 3] [--chart docs/speed.svg]
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { train } from "policygrad";
import { cartpole } from "policygrad/envs";
import { python } from "../scripts/python.js";
import { drawChart } from "./chart.js";
import { figure, interleave, mapValues, ours, peer, printTable, ratio, run, workloads } from "./measure.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    rounds: { type: "string", default: "3" },
    seconds: { type: "string", default: "3" },
    chart: { type: "string" },
  },
});
const [rounds, seconds] = [Number(values.rounds), Number(values.seconds)];
const { lunar, memory: recurrent, grid, pixels, entities, ...classics } = workloads;
const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
const synthetic = (envOptions) => ({ env: "bench/synthetic.js", envOptions });
const thousands = (speed) => figure(speed / 1000);
const speeds = async (contenders) => mapValues(await interleave(contenders, rounds), (result) => result.stepsPerSecond);
const command = (...words) =>
  run(process.execPath, "dist/cli.cjs", "train", ...words, "--json", "--out", mkdtempSync(join(folder, "run-")));

/** The floating-point operations in the products of one step: a forward pass, and for each epoch three passes. */
function operationsPerStep({ env, hidden: [first, second], epochs }) {
  const [inputs, outputs] = env === "cartpole" ? [4, 2] : [3, 1];
  const [entry, rest] = [2 * inputs * first, 2 * first * second + second * (outputs + 1)];
  return 2 * (entry + rest + epochs * (2 * entry + 3 * rest));
}

const sections = {
  async throughput() {
    const peaks = { native: 0, fma: 0 };
    const results = {};
    for (const [name, options] of Object.entries(classics)) {
      // On a shared machine, any one reading of the peak may fall in a slow spell.
      const reading = await run(process.execPath, "bench/peak.js");
      for (const backend in peaks) peaks[backend] = Math.max(peaks[backend], reading[backend]);
      const us = (backend, threads) => () => ours({ ...options, backend, threads }, seconds, threads);
      const them = (script, cores) => () => peer(script, name, "--seconds", seconds, "--cores", cores);
      const oneCore = {
        "native, 1 core": us("native", 1),
        "blas, 1 core": us("blas", 1),
        "fma, 1 core": us("fma", 1),
        "portable, 1 core": us("portable", 1),
        "JAX, 1 core": them("ppo_jax", 1),
        "SB3, 1 core": them("ppo_sb3", 1),
      };
      const twoCores = {
        "native, 2 cores": us("native", 2),
        "fma, 2 cores": us("fma", 2),
        "JAX, 2 cores": them("ppo_jax", 2),
      };
      results[name] = await interleave({ ...oneCore, ...twoCores }, rounds);
    }
    const names = Object.keys(results);
    const labels = Object.keys(results.small);
    const speed = (name, label) => results[name][label].stepsPerSecond;
    const table = (title, rows, cell) =>
      printTable(
        title,
        ["", ...names],
        rows.map((row) => [[row].flat().join(" against "), ...names.map((name) => cell(name, row))]),
      );
    table("Thousands of steps per second", labels, (name, label) => thousands(speed(name, label)));
    const pairs = [
      ...["native, 1 core", "fma, 1 core"].flatMap((label) => [
        [label, "JAX, 1 core"],
        [label, "SB3, 1 core"],
      ]),
      ...["native", "fma"].flatMap((backend) =>
        ["JAX, 2 cores", "JAX, 1 core", `${backend}, 1 core`].map((other) => [`${backend}, 2 cores`, other]),
      ),
    ];
    table("Ratios", pairs, (name, [above, below]) => ratio(speed(name, above), speed(name, below)));
    table(
      `Share of the peak of a matrix product: ${figure(peaks.native)} GFLOP/s a core for native, ${figure(peaks.fma)} for fma`,
      labels.filter((label) => /^(native|fma)/.test(label)),
      (name, label) => {
        const [backend, cores] = label.split(/,? /);
        return `${Math.round((speed(name, label) * operationsPerStep(classics[name])) / (1e7 * peaks[backend] * cores))}%`;
      },
    );
    table("Peak memory, in MiB", ["native, 1 core", "native, 2 cores", "JAX, 1 core", "SB3, 1 core"], (name, label) =>
      Math.round(results[name][label].peakMegabytes),
    );
    const bars = mapValues(results, (_, name) =>
      labels.map((label) => [label, speed(name, label) / 1000, !/JAX|SB3/.test(label)]),
    );
    if (values.chart)
      writeFileSync(values.chart, drawChart("PPO, in thousands of steps per second, training included", bars));
  },

  async solve() {
    const contenders = {
      policygrad: (seed) => command("cartpole", "--stop-at", 475, "--seed", seed),
      JAX: (seed) => peer("ppo_jax", "solve", "--seed", seed),
      SB3: (seed) => peer("ppo_sb3", "solve", "--seed", seed),
    };
    const results = await interleave(contenders, rounds);
    // A peer is timed by its own clock, which leaves out the start and the end of Python.
    const time = (name) => (name === "policygrad" ? results[name].wall : results[name].seconds);
    const rows = Object.keys(results).map((name) => [
      name,
      figure(time(name)),
      results[name].steps,
      ratio(time(name), time("policygrad")),
    ]);
    printTable("To a solved CartPole, whole process", ["", "Seconds", "Steps", "Against ours"], rows);
  },

  async shapes() {
    const defaults = { ...synthetic({}), hidden: [64, 64] };
    const shapes = {
      "the defaults": {},
      "width 32": { hidden: [32, 32] },
      "width 100": { hidden: [100, 100] },
      "width 512": { hidden: [512, 512] },
      "300 inputs": synthetic({ inputs: 300 }),
      "50 actions": synthetic({ actions: 50 }),
      "one copy": { envs: 1, rolloutSteps: 2048 },
      A2C: { algorithm: "a2c" },
      REINFORCE: { algorithm: "reinforce" },
    };
    const rows = [];
    for (const [name, shape] of Object.entries(shapes)) {
      const row = [name];
      for (const backend of ["fma", "native"]) {
        const on = (threads) => () => ours({ ...defaults, ...shape, backend, threads }, seconds);
        row.push(...Object.values(await speeds({ one: on(1), two: on(2) })).map(thousands));
      }
      rows.push(row);
    }
    printTable(
      "Other shapes, in thousands of steps per second",
      ["", "fma, 1 thread", "fma, 2 threads", "native, 1 thread", "native, 2 threads"],
      rows,
    );
  },

  async pairs() {
    const { env: _, ...options } = classics.small;
    const steps = 2e6;
    // CartPole's own source, as a user's file.
    const copy = join(folder, "copy.ts");
    const source = readFileSync("src/catalog/cartpole.ts", "utf8").replace(/"\.\.\/.*"/g, '"policygrad"');
    writeFileSync(copy, `${source.replaceAll('"./', `"${resolve("src/catalog")}/`)}\nexport default cartpole;`);
    const config = join(folder, "small.json");
    writeFileSync(config, JSON.stringify({ ...options, steps }));
    const reinforce = {
      algorithm: "reinforce",
      env: "cartpole",
      hidden: [128],
      activation: "relu",
      episodesPerUpdate: 1,
      baseline: "none",
      // At the peer's 0.01, a million steps end in a collapse, and the episodes are no longer like its own.
      learningRate: 0.001,
      entropyCoefficient: 0,
      normalizeObservations: false,
      normalizeRewards: false,
    };
    const costly = { ...synthetic({ busy: 1 }), rolloutSteps: 32 };
    const together = async () => {
      const both = await Promise.all([1, 2].map(() => ours(classics.small, seconds, 2)));
      return { stepsPerSecond: Math.min(...both.map((one) => one.stepsPerSecond)) };
    };
    const comparisons = {
      "The slower of two trainings at once on two cores, against one thread alone": [
        together,
        () => ours({ ...classics.small, threads: 1 }, seconds),
      ],
      "The library against the command": [
        () => ours({ ...classics.small, steps }, 1e9).then((result) => result.whole),
        () => command("cartpole", "--config", config),
      ],
      "A user's copy of CartPole against the built-in": [
        () => command(copy, "--config", config),
        () => command("cartpole", "--config", config),
      ],
      "REINFORCE against `reinforce_torch.py`, one core each": [
        () => ours(reinforce, seconds, 1),
        () => peer("reinforce_torch", "--seconds", seconds),
      ],
      "A step of 1 ms, on two threads against one": [
        () => ours({ ...costly, threads: 2 }, 3 * seconds),
        () => ours({ ...costly, threads: 1 }, seconds),
      ],
      "Sixteen copies that wait 10 ms, against one": [16, 1].map(
        (envs) => () => ours({ ...synthetic({ wait: 10 }), envs, rolloutSteps: 32 }, seconds),
      ),
      "Python's LunarLander against Stable-Baselines3, two cores each": [
        () => ours({ ...lunar, python: python("peers"), workers: 2 }, seconds, 2),
        () => peer("ppo_sb3", "lunar", "--seconds", seconds, "--cores", 2),
      ],
    };
    const rows = [];
    for (const [name, [first, second]] of Object.entries(comparisons)) {
      const result = await speeds({ first, second });
      rows.push([
        name,
        `${thousands(result.first)} and ${thousands(result.second)}`,
        ratio(result.first, result.second),
      ]);
    }
    printTable("Pairs", ["", "Thousands of steps per second", "Ratio"], rows);
  },

  async recurrent() {
    const contenders = {};
    for (const cores of [1, 2]) {
      for (const backend of ["native", "fma"])
        contenders[`${backend}, ${cores}`] = () => ours({ ...recurrent, backend, threads: cores }, seconds, cores);
      contenders[`PyTorch, ${cores}`] = () => peer("ppo_gru_torch", "--seconds", seconds, "--cores", cores);
    }
    const result = await speeds(contenders);
    const best = Math.max(result["PyTorch, 1"], result["PyTorch, 2"]);
    const rows = Object.entries(result).map(([name, speed]) => [name, thousands(speed), ratio(speed, best)]);
    printTable("PPO with memory", ["With cores", "Thousands of steps per second", "Against PyTorch's best"], rows);
  },

  async encoders() {
    const rows = [];
    for (const [name, options] of Object.entries({ grid, pixels, entities })) {
      const them = (script) => () => peer(script, name, "--seconds", seconds);
      const { us, jax, torch } = await speeds({
        us: () => ours(options, seconds, 2),
        jax: them("ppo_encoders_jax"),
        torch: them("ppo_encoders_torch"),
      });
      rows.push([name, ...[us, jax, torch].map(thousands), ratio(us, Math.max(jax, torch))]);
    }
    printTable(
      "Encoders on two cores, in thousands of steps per second",
      ["", "policygrad", "JAX", "PyTorch", "Against the faster"],
      rows,
    );
  },

  async memory() {
    const after = async (steps) => [
      steps.toLocaleString("en"),
      Math.round((await ours({ ...classics.small, steps }, 1e9)).peakMegabytes),
    ];
    printTable(
      "Peak memory on `small`, with the default backend and threads",
      ["Steps", "MiB"],
      [await after(500_000), await after(5_000_000)],
    );
  },

  async act() {
    const { policy } = await train({ env: cartpole(), hidden: [64, 64], steps: 1, threads: 1 });
    const time = (count) => {
      const started = performance.now();
      for (let call = 0; call < count; call++) policy.act([0.1, 0.2, 0.03, call / count]);
      return (1000 * (performance.now() - started)) / count;
    };
    time(1e5);
    printTable("One `act` on a 64×64 policy", ["Microseconds"], [[figure(time(1e6))]]);
  },
};

console.log(`${cpus()[0].model}, ${cpus().length} cores, Node ${process.version}. Medians of ${rounds} rounds.`);
for (const name of positionals.length > 0 ? positionals : Object.keys(sections)) await sections[name]();
rmSync(folder, { recursive: true });
