import type { Command } from "commander";
import { builtIns } from "../catalog/names.js";
import { loadEnv } from "../node/envs/load-env.js";
import { describeSpace } from "../spaces/describe.js";
import { formatTable } from "./format.js";
import { print, printJson } from "./output.js";

export function addEnvs(program: Command): void {
  program
    .command("envs")
    .description("List the built-in environments")
    .option("--json", "Print one JSON object to a line")
    .action(run);
}

async function run({ json }: { json?: boolean }): Promise<void> {
  const envs = await Promise.all([...builtIns.keys()].map((env) => loadEnv({ env, envOptions: {} })));
  const rows = envs.map(({ name, observationSpace, actionSpace, description = "" }) => ({
    name,
    observations: describeSpace(observationSpace),
    actions: describeSpace(actionSpace),
    description,
  }));
  if (json) for (const row of rows) printJson("env", row);
  else print(formatTable([Object.keys(rows[0]), ...rows.map(Object.values)]));
}
