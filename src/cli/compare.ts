import type { Command } from "commander";
import { COMPARE_DEFAULTS, COMPARE_OPTIONS, type Comparison, compare } from "../comparison/compare.js";
import type { Measurement } from "../comparison/spread.js";
import { loadEnv } from "../node/load-env.js";
import { drawSparkline } from "./curve.js";
import { addEnvFlags, addOptionFlags, type EnvFlags, readEnvFlags, readOptionFlags } from "./flags.js";
import { formatCount, formatNumber, formatTable, formatWithError } from "./format.js";
import { print, printJson } from "./output.js";

interface Flags extends EnvFlags {
  batches?: number;
  seeds?: number;
  config?: string;
}

export function addCompare(program: Command): void {
  const command = program
    .command("compare")
    .description("Set the gradient estimators side by side: variance, bias and learning curves")
    .argument("<env>", "A built-in's name, a file such as ./reach.ts, or an MDP")
    .option("--batches <n>", "Batches that each estimator is measured on (default: 200)")
    .option("--seeds <n>", "Runs behind each curve; 0 for no curves (default: 5)");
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

async function run(name: string, { batches, seeds, ...flags }: Flags): Promise<void> {
  const { source, json, rest } = await readEnvFlags(name, flags);
  const options = await readOptionFlags(rest);
  const env = await loadEnv(source);
  const onProgress = (comparison: Comparison): void => {
    if (!json && comparison.curves.length === 0) print(describeEstimators(comparison));
  };
  const comparison = await compare({ ...options, env, batches, seeds, onProgress });
  if (json) printJson("result", comparison);
  else if (comparison.curves.length > 0) print(`\n${describeCurves(comparison)}`);
}

function withError(measurement: Measurement | null): string {
  return measurement ? formatWithError(measurement.value, measurement.standardError) : "";
}

function describeEstimators({ estimators, batches, episodesPerBatch, gamma, gradientNorm }: Comparison): string {
  const known = gradientNorm !== null;
  const table = formatTable([
    ["estimator", "variance", ...(known ? ["bias", "angle (degrees)"] : [])],
    ...estimators.map(({ name, variance, bias, angle }) => [
      name,
      ...(known ? [variance, bias, angle] : [variance]).map(withError),
    ]),
  ]);
  const notes = known
    ? `The true gradient has length ${formatNumber(gradientNorm)}. A bias within two or three standard errors is only noise.\nThe angle is that of one batch's estimate: 90 is no better than a guess.`
    : "Bias and angle need the true gradient, which only a finite MDP has.";
  return `At the starting policy: ${formatCount(batches)} batches of ${episodesPerBatch} episodes, gamma ${gamma}, ± one standard error\n\n${table}\n\n${notes}`;
}

function describeCurves({ curves, seeds, score }: Comparison): string {
  const values = curves.flatMap(({ points }) => points.map(({ value }) => value));
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const shown = [0, 4, 9];
  const table = formatTable([
    ["method", "curve", ...shown.map((mark) => `${formatCount(curves[0].points[mark].steps)} steps`)],
    ...curves.map(({ name, points }) => [
      name,
      drawSparkline(
        points.map(({ value }) => value),
        low,
        high,
      ),
      ...shown.map((mark) => withError(points[mark])),
    ]),
  ]);
  return `Learning: the ${score}, over ${seeds} seeds\n\n${table}`;
}
