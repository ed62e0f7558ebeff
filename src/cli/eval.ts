import { resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { builtIns, loadEnv } from "../node/load-env.js";
import { openSavedPolicy } from "../node/saved-policy.js";
import { STEP_CAP } from "../rollout/collector.js";
import { type EvaluateRequest, evaluate } from "../training/evaluate.js";
import { addEnvFlags, readEnvOptions } from "./flags.js";
import { formatCount, formatMetrics, formatNumber, formatWithError, plain } from "./format.js";
import { print, printJson, reserveOutput } from "./output.js";

interface Flags extends Omit<EvaluateRequest, "policy" | "env"> {
  env?: string;
  envOption?: string[];
  json?: boolean;
}

export function addEval(program: Command): void {
  const command = program
    .command("eval")
    .description("Play episodes with a saved policy, and report the returns")
    .argument("<run>", "A run folder, or a policy file")
    .option("--env <env>", "The environment (default: the one that the run was trained on)")
    .option("--episodes <n>", "How many episodes to play (default: 100)")
    .option("--seed <n>", "Which episodes to play (default: 1)")
    .option("--greedy", "Take the likeliest action, instead of sampling as in training")
    .option("--max-steps <n>", `Cut episodes at this length (default: the environment's maxSteps, or ${STEP_CAP})`)
    .option("--envs <n>", "Copies of the environment that play side by side (default: 16)");
  addEnvFlags(command).action(run);
}

async function run(path: string, { env: named, envOption, json, ...settings }: Flags): Promise<void> {
  if (json) reserveOutput();
  const { policy, source } = await openSavedPolicy(path);
  const trainedOn = policy.spec.environment;
  const name = named ?? source?.env;
  if (!name) throw new UsageError(`Say where the environment "${plain(trainedOn.name)}" is, as in --env ./my-env.ts.`);
  const given = await readEnvOptions(envOption);
  // The options of training carry over, unless --env names some other environment.
  const isSame = !named || (source ? resolve(named) === resolve(source.env) : !builtIns.has(named));
  const inherited = isSame ? (source?.envOptions ?? trainedOn.options) : {};
  const env = await loadEnv({ env: name, envOptions: { ...inherited, ...given } });

  const { returns: _returns, ...result } = await evaluate({ ...settings, policy, env });
  if (json) return printJson("result", result);
  print(
    `${plain(env.name)}, ${formatCount(result.episodes)} episodes, ${settings.greedy ? "greedy" : "sampled"} actions`,
  );
  print(
    `mean return ${formatWithError(result.meanReturn, result.standardError)} (standard error), mean length ${formatNumber(result.meanLength)}`,
  );
  if (Object.keys(result.metrics).length > 0) print(formatMetrics(result.metrics));
  if (result.cutEpisodes > 0)
    print(`${result.cutEpisodes} episodes were cut at ${formatCount(STEP_CAP)} steps. Raise that with --max-steps.`);
}
