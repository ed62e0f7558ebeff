// Scores the default options on the tasks of test/support/, from random play (0) to a good written rule (1).
// Usage: node bench/defaults.js [--suite basic|hard] [--tasks NAME,NAME…] [--seeds 5] [OPTIONS_JSON…]
// Each set of options, such as '{"algorithm":"a2c"}', gets a column. By default each algorithm does.
import { parseArgs } from "node:util";
import { hardTasks } from "../test/support/hard-tasks.js";
import { scoresOf, tasks } from "../test/support/tasks.js";

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { suite: { type: "string" }, tasks: { type: "string" }, seeds: { type: "string", default: "5" } },
});
const columns =
  positionals.length > 0
    ? positionals.map((text) => [text, JSON.parse(text)])
    : ["ppo", "a2c", "reinforce"].map((algorithm) => [algorithm, { algorithm }]);
const seeds = Array.from({ length: Number(values.seeds) }, (_, index) => index + 1);
const suite = { basic: tasks, hard: hardTasks }[values.suite] ?? [...tasks, ...hardTasks];

const printRow = (cells) => console.log(`| ${cells.join(" | ")} |`);
printRow(["Mean (worst seed)", ...columns.map(([heading]) => heading)]);
printRow(["---", ...columns.map(() => "---")]);
for (const task of suite.filter(({ env }) => values.tasks?.split(",").includes(env.name) ?? true)) {
  const cells = [];
  for (const [, options] of columns) {
    const scores = await scoresOf(task, seeds, options);
    const mean = scores.reduce((sum, score) => sum + score) / scores.length;
    cells.push(`${mean.toFixed(2)} (${Math.min(...scores).toFixed(2)})`);
  }
  printRow([task.env.name, ...cells]);
}
