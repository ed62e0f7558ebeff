import type { Command } from "commander";
import { loadEnv } from "../node/envs/load-env.js";
import { trainInFolder } from "../node/runs/recorded.js";
import { openSavedPolicy } from "../node/runs/saved-policy.js";
import { addEnvFlags, addOptionFlags, type EnvFlags, HELP, readEnvFlags, readOptionFlags } from "./flags.js";
import { runTraining } from "./run-training.js";

interface Flags extends EnvFlags {
  out?: string;
  startFrom?: string;
  opponent?: string;
  queue?: string;
  config?: string;
}

export function addTrain(program: Command): void {
  const command = program
    .command("train")
    .description("Train a policy, and write a run folder")
    .argument("<env>", HELP.env)
    .option("--out <folder>", "The run folder, which must be new or empty (default: runs/NAME-N)")
    .option("--start-from <run>", "Fine-tune a saved policy with the same spaces: a run folder, or a policy file")
    .option("--opponent <who>", `In a game, train against this and not itself: ${HELP.opponents}`)
    .option("--queue <url>", HELP.queue);
  addOptionFlags(addEnvFlags(command))
    .addHelpText("after", "An environment's tuned options override the defaults shown here.")
    .addHelpText(
      "after",
      "\nExamples:\n  policygrad train cartpole --stop-at 475\n  policygrad train ./reach.ts --algorithm a2c --steps 1e6 --hidden 32,32",
    )
    .action(run);
}

async function run(name: string, { out, startFrom: saved, opponent, queue, ...flags }: Flags): Promise<void> {
  const { source, json, rest } = await readEnvFlags(name, flags);
  const options = await readOptionFlags(rest);
  const env = await loadEnv(source);
  const startFrom = saved === undefined ? undefined : openSavedPolicy(saved).policy;
  await runTraining(json, (hooks) =>
    trainInFolder({ ...options, env, startFrom, queue, ...hooks }, source, out, opponent),
  );
}
