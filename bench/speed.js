// Times policygrad beside its peers, in one run. It sets the peers up with micromamba, and needs Linux.
// Usage: npm run bench -- [SECTION…] [--rounds 3] [--seconds 3]
import { mkdtempSync, rmSync } from "node:fs";
import { cpus, tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { train } from "policygrad";
import { cartpole } from "policygrad/envs";
import { figure, interleave, ours, peer, printTable, ratio, run, workloads } from "./measure.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { rounds: { type: "string", default: "3" }, seconds: { type: "string", default: "3" } },
});
const [rounds, seconds] = [Number(values.rounds), Number(values.seconds)];

async function command(...words) {
  const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
  const result = await run(process.execPath, "dist/cli.js", "train", ...words, "--json", "--out", folder);
  rmSync(folder, { recursive: true });
  return result;
}

const sections = {
  async throughput() {
    const rows = [];
    for (const [name, options] of Object.entries(workloads)) {
      const { us, jax, sb3 } = await interleave(
        {
          us: () => ours({ ...options, threads: 1 }, seconds, 1),
          jax: () => peer("ppo_jax", name, "--seconds", seconds),
          sb3: () => peer("ppo_sb3", name, "--seconds", seconds),
        },
        rounds,
      );
      const speeds = [us, jax, sb3].map((result) => figure(result.stepsPerSecond / 1000));
      rows.push([name, ...speeds, ratio(us.stepsPerSecond, sb3.stepsPerSecond), figure(us.peakMegabytes)]);
    }
    printTable(
      "Thousands of steps per second, on one core",
      ["", "policygrad", "JAX", "SB3", "against SB3", "MB"],
      rows,
    );
  },

  async solve() {
    const results = await interleave(
      {
        policygrad: (seed) => command("cartpole", "--stop-at", 475, "--seed", seed),
        JAX: (seed) => peer("ppo_jax", "solve", "--seed", seed),
        SB3: (seed) => peer("ppo_sb3", "solve", "--seed", seed),
      },
      rounds,
    );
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

  async memory() {
    const after = async (steps) => [steps, figure((await ours({ ...workloads.small, steps }, 1e9)).peakMegabytes)];
    printTable("Peak memory", ["Steps", "MB"], [await after(500_000), await after(5_000_000)]);
  },

  async act() {
    const { policy } = await train({ env: cartpole(), hidden: [64, 64], steps: 1 });
    const time = (count) => {
      const started = performance.now();
      for (let call = 0; call < count; call++) policy.act([0.1, 0.2, 0.03, call / count]);
      return (1000 * (performance.now() - started)) / count;
    };
    time(1e5);
    printTable("One act on a 64×64 policy", ["Microseconds"], [[figure(time(1e6))]]);
  },
};

console.log(`${cpus()[0].model}, ${cpus().length} cores, Node ${process.version}. Medians of ${rounds} rounds.`);
for (const name of positionals.length > 0 ? positionals : Object.keys(sections)) await sections[name]();
