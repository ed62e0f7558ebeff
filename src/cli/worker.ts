import { once } from "node:events";
import type { Command } from "commander";
import { isGymnasium } from "../node/envs/env-source.js";
import { startWorker } from "../node/library.js";
import { readEnvOptions } from "../options/env-options.js";
import { addEnvOptionFlag, addGymnasiumFlags, type EnvFlags } from "./flags.js";
import { sanitize } from "./format.js";
import { onInterrupt } from "./interrupt.js";
import { print } from "./output.js";

interface Flags extends Omit<EnvFlags, "json"> {
  queue: string;
  concurrency?: number;
}

export function addWorker(program: Command): void {
  const command = program
    .command("worker")
    .description("Do trials and play episodes for sweep --queue and train --queue, until it is stopped")
    .argument("<envs...>", "The only environments that it runs")
    .requiredOption("--queue <url>", "A Valkey or Redis server, as in redis://host:6379")
    .option("--concurrency <n>", "Jobs at once, each on a thread; give it the number of cores (default: 1)");
  addGymnasiumFlags(addEnvOptionFlag(command)).action(run);
}

async function run(envs: string[], { envOption, wrapper, ...flags }: Flags): Promise<void> {
  const envOptions = await readEnvOptions(envOption, { forPython: envs.every(isGymnasium) });
  const worker = await startWorker({
    ...flags,
    envs,
    envOptions,
    ...(wrapper && { wrappers: wrapper }),
    onNotice: (message) => print(sanitize(message)),
  });
  await once(onInterrupt().signal, "abort");
  await worker.close();
}
