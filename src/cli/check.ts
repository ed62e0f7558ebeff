import type { Command } from "commander";
import { formatCount, formatNumber, formatWithError } from "../base/format.js";
import { type CheckRequest, check } from "../checker/check.js";
import { loadEnv } from "../node/envs/load-env.js";
import { describeSpace } from "../spaces/describe.js";
import { addEnvFlags, type EnvFlags, HELP, readEnvFlags } from "./flags.js";
import { sanitize } from "./format.js";
import { print, printJson } from "./output.js";

export function addCheck(program: Command): void {
  const command = program
    .command("check")
    .description("Play an environment at random, and find what would go wrong in training")
    .argument("<env>", HELP.env)
    .option("--episodes <n>", "The most episodes to play (default: 200)")
    .option("--seconds <n>", "The longest to play for (default: 3)")
    .option("--seed <n>", "Which episodes to play (default: 1)");
  addEnvFlags(command).action(run);
}

async function run(name: string, flags: EnvFlags & Omit<CheckRequest, "env">): Promise<void> {
  const { source, json, rest } = await readEnvFlags(name, flags);
  const env = await loadEnv(source);
  const result = await check({ ...rest, env });
  const { ok, findings, steps, episodes, stepsPerSecond, meanReturn, standardError, meanLength } = result;
  if (!ok) process.exitCode = 1;
  if (json) return printJson("result", result);

  const [observations, actions] = [env.observationSpace, env.actionSpace].map((space) => describeSpace(space));
  print(sanitize(`${env.name}: observations ${observations}, actions ${actions}`));
  if (stepsPerSecond !== null)
    print(`Speed: ${formatCount(stepsPerSecond)} steps/s on one copy, over ${formatCount(steps)} steps.`);
  if (meanReturn !== null) {
    const mean = formatWithError(meanReturn, standardError ?? 0);
    print(`A random policy: return ${mean}, length ${formatNumber(meanLength)}, over ${episodes} episodes.`);
  }
  if (typeof result.competitive === "boolean")
    print(
      `The seats ${result.competitive ? "compete, so it is trained against past selves" : "do not compete, so it is judged by the mean return"}.`,
    );
  for (const { severity, problem, fix, stack } of findings)
    print(`\n${severity}: ${sanitize(problem)}\n  fix: ${fix}${stack ? `\n\n${stack}` : ""}`);
  if (findings.length === 0) print("\nNo problems found.");
}
