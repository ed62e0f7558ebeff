// Times each feature at its usual size and at ten times that. Usage: node bench/features.js
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import {
  compare,
  evaluate,
  exportModule,
  exportOnnx,
  loadPolicy,
  play,
  reportRuns,
  solveOptimal,
  train,
} from "policygrad";
import { cartpole, maze } from "policygrad/envs";
import { launch, visit } from "../test/support/browser.js";
import { figure, median, printTable, run } from "./measure.js";

const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
const at = (name) => join(folder, name);
const command = (...words) => run(process.execPath, "dist/cli.cjs", ...words, "--json");
const [server, browser] = [await play(), await launch()];

/** The median of three, in milliseconds. */
async function time(work) {
  const times = [];
  for (let round = 0; round < 3; round++) {
    const started = performance.now();
    await work(round);
    times.push(performance.now() - started);
  }
  return median(times);
}

async function show(url, selector) {
  const page = await visit(browser, url);
  await page.locator(selector).first().waitFor();
  await page.close();
}

/** Each feature's ways in, at `scale` times the usual size. */
async function featuresAt(scale) {
  const out = at(`run-${scale}`);
  const width = Math.round(64 * Math.sqrt(scale));
  const { policy } = await train({ env: "cartpole", hidden: [width, width], learningRate: 1e-3, steps: 60_000, out });
  const runs = Array.from({ length: 3 * scale }, (_, index) => `${out}-${index}`);
  for (const copy of runs) cpSync(out, copy, { recursive: true });
  const side = Math.round(30 * Math.sqrt(scale));
  const layout = `S${".".repeat(side * side - 2)}G`.match(new RegExp(`.{${side}}`, "g"));
  writeFileSync(at(`${scale}.txt`), layout.join("\n"));
  const padding = Array.from(
    { length: 100 * scale },
    (_, index) => `export const f${index} = (x: number): number => x + ${index};`,
  );
  const source = (round) => {
    writeFileSync(at(`${scale}-${round}.ts`), [readFileSync("examples/reach.ts"), ...padding].join("\n"));
    return at(`${scale}-${round}.ts`);
  };
  const [episodes, batches, report] = [100 * scale, 200 * scale, at(`${scale}.html`)];
  return {
    "Start-up": {
      library: () =>
        run(process.execPath, "--input-type=module", "-e", 'await import("policygrad"); console.log("{}")'),
      command: () => command("envs"),
      browser: () => show(server.url, ".screen canvas"),
    },
    "Loading 100 new lines of TypeScript": {
      command: (round) => command("check", source(round), "--episodes", 1),
      async browser(round) {
        const own = await play({ target: source(round) });
        await show(own.url, ".chart:has-text('Observations')").then(own.close);
      },
    },
    "Evaluating 100 episodes of 500 steps": {
      library: async () =>
        evaluate({ policy: await loadPolicy(readFileSync(at("run-1/policy.safetensors"))), env: cartpole(), episodes }),
      command: () => command("eval", at("run-1"), "--episodes", episodes),
    },
    "1,000 `act` on 4,600 weights": {
      library: () => Array.from({ length: 1000 }, () => policy.act([0, 0, 0, 0])),
    },
    "Saving and loading those": { library: () => loadPolicy(policy.toBytes()) },
    "Exporting them to ONNX": {
      library: () => exportOnnx(policy),
      command: () => command("export", out, "--out", at("policy.onnx")),
    },
    "Exporting them as a module": {
      library: () => exportModule(policy),
      command: () => command("export", out, "--out", at("policy.js")),
    },
    "`solve`, 900 states": {
      library: () => solveOptimal(maze({ layout, slip: 0.1 })),
      command: () => command("solve", at(`${scale}.txt`), "--env-option", "slip=0.1"),
    },
    "`compare`, 200 batches": {
      library: () => compare({ env: maze(), batches, seeds: 0 }),
      command: () => command("compare", "maze", "--batches", batches, "--seeds", 0),
    },
    "`report`, 3 runs": {
      library: () => reportRuns(runs),
      command: () => command("report", ...runs, "--out", report),
      browser: () => show(pathToFileURL(report).href, "canvas"),
    },
  };
}

const [usual, large] = [await featuresAt(1), await featuresAt(10)];
const rows = [];
for (const [name, ways] of Object.entries(usual)) {
  const row = [name];
  for (const way of ["library", "command", "browser"]) {
    const sizes = !ways[way] ? [] : name === "Start-up" ? [usual] : [usual, large];
    const times = [];
    for (const features of sizes) times.push(figure(await time(features[name][way])));
    row.push(times.join(" and "));
  }
  rows.push(row);
}
printTable("Milliseconds, at the usual size and at ten times that", ["", "Library", "Command", "Browser"], rows);
await Promise.all([browser.close(), server.close()]);
rmSync(folder, { recursive: true });
