import type { Command } from "commander";
import { RESUME_OPTIONS, type ResumeRequest, resumeInFolder } from "../node/runs/resumed.js";
import { addSchemaFlags, HELP } from "./flags.js";
import { reserveStdout } from "./output.js";
import { runTraining } from "./run-training.js";

export function addResume(program: Command): void {
  const command = program
    .command("resume")
    .description("Go on from a run's last checkpoint, bit for bit; --steps gives it a new total")
    .argument("<run>", "A run folder")
    .option("--env <env>", "Where the environment now is (default: where the run found it)")
    .option("--python <path>", "For a gym: environment, the Python that has Gymnasium (default: the run's)")
    .option("--queue <url>", HELP.queue)
    .option("--json", HELP.json);
  addSchemaFlags(command, Object.fromEntries(RESUME_OPTIONS.map((name) => [name, "the run's"]))).action(run);
}

async function run(path: string, { json = false, ...request }: ResumeRequest & { json?: boolean }): Promise<void> {
  if (json) reserveStdout();
  await runTraining(json, (hooks) => resumeInFolder(path, { ...request, ...hooks }));
}
