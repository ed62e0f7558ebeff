// Times sweeps, and collecting over a queue on loopback. It needs valkey-server or redis-server.
// Usage: node bench/queue.js [delay], where `delay` runs only the long sweep through a slow connection.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startProxy, startServer, startWorker } from "../test/support/queue.js";
import { figure, interleave, ours, printTable, ratio, run } from "./measure.js";

const server = await startServer();
const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
const SLOW = "test/support/slow.js";

async function speedWith(count, options, seconds) {
  const workers = await Promise.all(Array.from({ length: count }, () => startWorker(".", server.url, options.env)));
  const queue = count > 0 ? server.url : undefined;
  const { stepsPerSecond } = await ours({ algorithm: "reinforce", threads: 1, ...options, queue }, seconds);
  await Promise.all(workers.map((worker) => worker.stop()));
  return stepsPerSecond;
}

const long = join(folder, "long.yaml");
writeFileSync(long, "env: cartpole\noptions: { steps: 64, envs: 1, hidden: [4] }\nseeds: 1000\nepisodes: 1");
const proxy = await startProxy(server.port, 40);
const distant = await startWorker(".", proxy.url, "cartpole", "--concurrency", "4");
const { wall, ranking } = await run(
  process.execPath,
  "dist/cli.cjs",
  "sweep",
  long,
  "--queue",
  proxy.url,
  "--json",
  "--out",
  join(folder, "long"),
).finally(distant.stop);
proxy.stop();
printTable(
  "A sweep of 1,000 tiny trials on four threads, with a delay of 40 ms each way",
  ["Trials with a score", "Seconds"],
  [[ranking[0].trials.filter(({ score }) => score !== undefined).length, figure(wall)]],
);
if (process.argv[2] === "delay") {
  await server.stop();
  rmSync(folder, { recursive: true });
  process.exit();
}

const waiting = { env: SLOW, envOptions: { wait: 5 }, episodesPerUpdate: 64, learningRate: 0 };
const speeds = [];
for (const count of [1, 2, 4, 8]) speeds.push([count, await speedWith(count, waiting, 6)]);
printTable(
  "A step that waits 5 ms",
  ["Workers", "Steps per second", "Against one"],
  speeds.map(([count, speed]) => [count, figure(speed), ratio(speed, speeds[0][1])]),
);

const limits = [];
for (const inputs of [4, 300]) {
  for (const algorithm of ["reinforce", "ppo"]) {
    const free = { env: "bench/synthetic.js", envOptions: { inputs }, algorithm, episodesPerUpdate: 64 };
    limits.push([
      `${algorithm}, ${inputs} inputs`,
      figure((await speedWith(0, free, 3)) / 1000),
      figure((await speedWith(1, free, 3)) / 1000),
    ]);
  }
}
printTable(
  "An environment that costs nothing, in thousands of steps per second",
  ["", "No queue", "One worker"],
  limits,
);
await server.stop();

writeFileSync(join(folder, "sweep.yaml"), "env: pendulum\nseeds: 4\ngrid: { gamma: [0.95, 0.98] }");
const sweep = (concurrency) => () =>
  run(
    process.execPath,
    "dist/cli.cjs",
    "sweep",
    join(folder, "sweep.yaml"),
    "--concurrency",
    concurrency,
    "--json",
    "--out",
    mkdtempSync(join(folder, "out-")),
  );
const { inRow, together } = await interleave({ inRow: sweep(1), together: sweep(2) }, 3);
printTable(
  "A sweep of eight trials, in seconds",
  ["In a row", "On two cores", "Ratio"],
  [[figure(inRow.wall), figure(together.wall), ratio(together.wall, inRow.wall)]],
);
rmSync(folder, { recursive: true });
