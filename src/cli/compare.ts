import type { Command } from "commander";
import { formatCount } from "../base/format.js";
import { COMPARE_DEFAULTS, COMPARE_OPTIONS, type Comparison, compare } from "../comparison/compare.js";
import { loadEnv } from "../node/envs/load-env.js";
import { writeOutput } from "../node/files/write.js";
import { reportComparison } from "../node/pages/report.js";
import { describeEstimators, withError } from "../reports/comparison.js";
import { drawSparkline } from "./curve.js";
import { addEnvFlags, addOptionFlags, type EnvFlags, readEnvFlags, readOptionFlags } from "./flags.js";
import { formatTable } from "./format.js";
import { print, printJson } from "./output.js";
import { requireReportPath } from "./report.js";

interface Flags extends EnvFlags {
  batches?: number;
  seeds?: number;
  out?: string;
  config?: string;
}

export function addCompare(program: Command): void {
  const command = program
    .command("compare")
    .description("Set the gradient estimators side by side: variance, bias and learning curves")
    .argument("<env>", "A built-in's name, a file such as ./reach.ts, or an MDP")
    .option("--batches <n>", "Batches that each estimator is measured on (default: 200)")
    .option("--seeds <n>", "Runs behind each curve; 0 for no curves (default: 5)")
    .option("--out <file>", "Also write the findings as one HTML page");
  const defaults = {
    ...Object.fromEntries(COMPARE_OPTIONS.map((name) => [name, undefined])),
    ...Object.fromEntries(Object.entries(COMPARE_DEFAULTS).map(([name, value]) => [name, `${value}`])),
    envs: "16",
    hidden: "none for discrete observations, or 32",
    bias: "false for a table",
    learningRate: "0.05 for a table, or 0.01",
    std: "1",
  };
  addOptionFlags(addEnvFlags(command), defaults).action(run);
}

async function run(name: string, { batches, seeds, out, ...flags }: Flags): Promise<void> {
  if (out !== undefined) requireReportPath(out);
  const { source, json, rest } = await readEnvFlags(name, flags);
  const options = await readOptionFlags(rest);
  const env = await loadEnv(source);
  const onProgress = (comparison: Comparison): void => {
    const { heading, table, note } = describeEstimators(comparison);
    if (!json && comparison.curves.length === 0) print(`${heading}\n\n${formatTable(table)}\n\n${note}`);
  };
  const comparison = await compare({ ...options, env, batches, seeds, onProgress });
  if (out !== undefined) writeOutput(out, reportComparison(comparison, env.name));
  if (json) return printJson("result", comparison);
  if (comparison.curves.length > 0) print(`\n${describeCurves(comparison)}`);
  if (out !== undefined) print(`\nWrote ${out}.`);
}

function describeCurves({ curves, seeds, score }: Comparison): string {
  const values = curves.map(({ points }) => points.map(({ value }) => value));
  const [low, high] = [Math.min(...values.flat()), Math.max(...values.flat())];
  const shown = [0, 4, 9];
  const table = formatTable([
    ["method", "curve", ...shown.map((mark) => `${formatCount(curves[0].points[mark].steps)} steps`)],
    ...curves.map(({ name, points }, index) => [
      name,
      drawSparkline(values[index], low, high),
      ...shown.map((mark) => withError(points[mark])),
    ]),
  ]);
  return `Learning: the ${score}, over ${seeds} seeds\n\n${table}`;
}
