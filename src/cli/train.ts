import type { Command } from "commander";
import { loadEnv } from "../node/load-env.js";
import { trainInFolder } from "../node/train-in-folder.js";
import { STEP_CAP } from "../rollout/collector.js";
import type { TrainResult } from "../training/train.js";
import { openDisplay } from "./display.js";
import { addEnvFlags, addOptionFlags, type EnvFlags, readEnvFlags, readOptionFlags } from "./flags.js";
import { formatCount, formatNumber, formatSeconds, plain, shellWord } from "./format.js";
import { print, printJson } from "./output.js";

interface Flags extends EnvFlags {
  out?: string;
  config?: string;
}

export function addTrain(program: Command): void {
  const command = program
    .command("train")
    .description("Train a policy, and write a run folder")
    .argument("<env>", "A built-in's name, a file such as ./reach.ts, or gym:LunarLander-v3")
    .option("--out <folder>", "The run folder, which must be new or empty (default: runs/NAME-N)");
  addOptionFlags(addEnvFlags(command))
    .addHelpText("after", "An environment's tuned options override the defaults shown here.")
    .addHelpText(
      "after",
      "\nExamples:\n  policygrad train cartpole --stop-at 475\n  policygrad train ./reach.ts --algorithm a2c --steps 1e6 --hidden 32,32",
    )
    .action(run);
}

async function run(name: string, { out, ...flags }: Flags): Promise<void> {
  const { source, json, rest } = await readEnvFlags(name, flags);
  const options = await readOptionFlags(rest);
  const env = await loadEnv(source);
  const display = await openDisplay(json);

  // The first signal stops the run and saves it. The handler is then gone, so a second one kills the process.
  const interrupt = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => interrupt.abort());
  let rescued: string | undefined;
  const request = { ...options, env, onReport: display.show, signal: interrupt.signal };
  const { folder, ...result } = await trainInFolder(request, source, out, (path) => {
    rescued = path;
  }).finally(() => {
    display.end();
    if (rescued) console.error(`The run failed. Its last good policy is in ${rescued}.`);
  });

  if (result.stoppedBy === "signal") process.exitCode = 130;
  const { policy: _policy, options: _options, ...figures } = result;
  if (json) printJson("result", { ...figures, out: folder.path });
  else
    print(
      `\n${summarize(result)}\n\nThe policy is in ${folder.policyPath}. To see how well it plays:\n  policygrad eval ${shellWord(folder.path)}`,
    );
}

function summarize({
  policy,
  options,
  steps,
  seconds,
  episodes,
  cutEpisodes,
  meanReturn,
  stoppedBy,
  backend,
  threads,
}: TrainResult): string {
  const task = `${plain(policy.spec.environment.name)} with ${options.algorithm}`;
  const lines = [
    `${stoppedBy === "signal" ? "Interrupted. " : ""}Trained ${task} for ${formatCount(steps)} steps in ${formatSeconds(seconds)}, on the ${backend} backend and ${threads} thread${threads > 1 ? "s" : ""}.`,
    meanReturn === null
      ? "No episode ended, so there is no return to report. Give the environment a maxSteps to get one."
      : `Mean return of the last ${Math.min(episodes, 100)} episodes: ${formatNumber(meanReturn)}.`,
  ];
  if (options.stopAt !== "none" && stoppedBy === "steps")
    lines.push(`It did not reach ${options.stopAt}. More --steps may help.`);
  if (cutEpisodes > 0)
    lines.push(
      `${cutEpisodes} episodes were cut at ${formatCount(STEP_CAP)} steps, since the environment has no maxSteps.`,
    );
  return lines.join("\n");
}
