import { resolve } from "node:path";
import type { Command } from "commander";
import { UsageError } from "../base/errors.js";
import { formatCount, formatNumber, formatShare, formatWithError } from "../base/format.js";
import { builtIns } from "../catalog/names.js";
import { seatsOf } from "../environment/contract.js";
import { type EvaluateRequest, evaluate } from "../evaluation/evaluate.js";
import { isGymnasium } from "../node/envs/env-source.js";
import { loadEnv } from "../node/envs/load-env.js";
import { loadOpponent } from "../node/runs/opponent.js";
import { openSavedPolicy } from "../node/runs/saved-policy.js";
import { COMMON_DEFAULTS } from "../options/table.js";
import { STEP_CAP } from "../rollout/collector.js";
import { addEnvFlags, type EnvFlags, HELP, readEnvFlags } from "./flags.js";
import { formatMetrics, sanitize } from "./format.js";
import { print, printJson } from "./output.js";

interface Flags extends EnvFlags, Omit<EvaluateRequest, "policy" | "env" | "opponent"> {
  opponent?: string;
  env?: string;
}

export function addEval(program: Command): void {
  const { workers, stepTimeout } = COMMON_DEFAULTS;
  const command = program
    .command("eval")
    .description("Play episodes with a saved policy, and report the returns")
    .argument("<run>", "A run folder, or a policy file")
    .option("--env <env>", "The environment (default: the one that the run was trained on)")
    .option("--episodes <n>", "How many episodes to play (default: 100)")
    .option("--seed <n>", "Which episodes to play (default: 1)")
    .option("--greedy", "Take the likeliest action, instead of sampling as in training")
    .option("--opponent <who>", `In a game, play a match with seats rotated against: ${HELP.opponents}`)
    .option("--random-opening <n>", "Open each episode with up to this many random moves (default: 0)")
    .option("--max-steps <n>", `Cut episodes at this length (default: the environment's maxSteps, or ${STEP_CAP})`)
    .option("--envs <n>", "Copies of the environment that play side by side (default: 16)")
    .option("--workers <n>", `Threads or Python processes that run the copies (default: ${workers})`)
    .option("--step-timeout <seconds>", `Fail if a step or reset takes longer (default: ${stepTimeout})`);
  addEnvFlags(command).action(run);
}

async function run(path: string, { env: envFlag, opponent: opponentFlag, ...flags }: Flags): Promise<void> {
  const { policy, source: saved } = openSavedPolicy(path);
  const trainedOn = policy.spec.environment;
  const name = envFlag ?? saved?.env;
  if (!name)
    throw new UsageError(`Say where the environment "${sanitize(trainedOn.name)}" is, as in --env ./my-env.ts.`);
  const { source, json, rest: settings } = await readEnvFlags(name, flags);
  // The environment gets the options and wrappers that it had in training, unless --env names a different one.
  const isSame = !envFlag || (saved ? resolve(envFlag) === resolve(saved.env) : !builtIns.has(envFlag));
  const inherited = isSame ? (saved?.envOptions ?? trainedOn.options) : {};
  const python = source.python ?? (isGymnasium(name) ? saved?.python : undefined);
  const env = await loadEnv({
    env: name,
    envOptions: { ...inherited, ...source.envOptions },
    python,
    wrappers: source.wrappers ?? (isSame ? saved?.wrappers : undefined),
    folder: saved?.folder,
  });

  const opponent = opponentFlag === undefined ? undefined : await loadOpponent(opponentFlag);

  const { returns: _returns, ...result } = await evaluate({ ...settings, policy, opponent, env });
  if (json) return printJson("result", result);
  const { episodes, meanReturn, standardError, meanLength, winRate, drawRate = 0, lossRate = 0 } = result;
  print(`${sanitize(env.name)}, ${formatCount(episodes)} episodes, ${settings.greedy ? "greedy" : "sampled"} actions`);
  const mean = formatWithError(meanReturn, standardError);
  print(`mean return ${mean} (standard error), mean length ${formatNumber(meanLength)}`);
  const [won, drew, lost] = [winRate ?? 0, drawRate, lossRate].map((rate) => formatShare(rate));
  if (winRate !== undefined) print(`against ${sanitize(`${opponentFlag}`)}: won ${won}, drew ${drew}, lost ${lost}`);
  else if (seatsOf(env) > 1) print("It played every seat. For a match, add --opponent random.");
  if (typeof opponent === "object" && settings.greedy && !settings.randomOpening)
    print("Both sides were greedy, so a game with no luck was the same each time. Vary it with --random-opening 4.");
  if (Object.keys(result.metrics).length > 0) print(formatMetrics(result.metrics));
  if (result.cutEpisodes > 0)
    print(`${result.cutEpisodes} episodes were cut at ${formatCount(STEP_CAP)} steps. Raise that with --max-steps.`);
}
