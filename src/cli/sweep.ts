import type { Command } from "commander";
import { PolicygradError } from "../base/errors.js";
import { formatNumber } from "../base/format.js";
import { sweep } from "../node/library.js";
import type { SweepRequest } from "../node/sweeps/sweep.js";
import { rankingTable } from "../reports/sweep.js";
import { describeOptions } from "../sweeps/plan.js";
import { HELP } from "./flags.js";
import { formatTable, sanitize, shellQuote } from "./format.js";
import { onInterrupt } from "./interrupt.js";
import { print, printJson, reserveStdout } from "./output.js";

type Flags = Partial<Pick<SweepRequest, "out" | "queue" | "concurrency" | "python">> & { json?: boolean };

const ROWS_SHOWN = 20;

export function addSweep(program: Command): void {
  program
    .command("sweep")
    .description("Train a grid or a random search of options on several seeds, and rank them")
    .argument("<file>", "YAML or JSON, with env, options, seeds, and grid or random")
    .option("--out <folder>", "Where to keep it; run again, it finishes what is missing (default: sweeps/NAME)")
    .option("--concurrency <n>", "Trials at once on this machine (default: one for each core)")
    .option("--queue <url>", "Have the workers of this Valkey or Redis server do the trials")
    .option("--python <path>", "For a gym: environment, the Python that has Gymnasium")
    .option("--json", HELP.json)
    .action(run);
}

async function run(path: string, { json, ...flags }: Flags): Promise<void> {
  if (json) reserveStdout();
  const { readSweepFile } = await import("../node/sweeps/file.js");
  const { signal } = onInterrupt();
  const onTrial: SweepRequest["onTrial"] = (trial) => {
    const { done, total, varied, seed, score = null, error } = trial;
    if (json) return printJson("trial", trial);
    const outcome = error === undefined ? formatNumber(score) : `failed: ${sanitize(error)}`;
    print(`${done}/${total}  ${describeOptions(varied)}, seed ${seed}: ${outcome}`);
  };
  const request = readSweepFile(path);
  const result = await sweep({ ...request, ...flags, onTrial, signal }).catch((error) => {
    if (error !== signal.reason) throw error;
  });
  if (!result) {
    process.exitCode = 130;
    return console.error("Interrupted. Run the same command to finish the sweep.");
  }
  const { ranking, report, best } = result;
  if (json) printJson("result", result);
  else if (best) {
    print(`\n${formatTable(rankingTable(ranking.slice(0, ROWS_SHOWN)))}`);
    const envFlags = Object.entries(request.envOptions ?? {}).flatMap(([name, value]) => [
      "--env-option",
      shellQuote(`${name}=${JSON.stringify(value)}`),
    ]);
    const words = [shellQuote(`${request.env}`), ...envFlags, "--config", shellQuote(best)];
    print(
      `\nThe report is ${report}. To train with the best options:\n  policygrad train ${sanitize(words.join(" "))}`,
    );
  }
  if (!best) throw new PolicygradError(`Every trial failed. ${report} has the causes.`);
}
