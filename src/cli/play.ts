import { once } from "node:events";
import type { Command } from "commander";
import { play } from "../node/library.js";
import { readEnvOptions } from "../options/env-options.js";
import { addEnvOptionFlag, type EnvFlags } from "./flags.js";
import { onInterrupt } from "./interrupt.js";
import { print, printJson } from "./output.js";

interface Flags extends Pick<EnvFlags, "envOption" | "json"> {
  env?: string;
  port?: number;
  out?: string;
}

export function addPlay(program: Command): void {
  const command = program
    .command("play")
    .description("Serve the playground, where a policy learns in your browser as you watch")
    .argument("[env or run]", "A built-in's name, a file such as ./reach.ts, a run folder or a policy file")
    .option("--env <env>", "For a run or a policy file, the environment (default: the one that it was trained on)")
    .option("--port <n>", "The port to try first (default: 7470)")
    .option("--out <folder>", "Write it as a static site for any host, instead of serving it");
  addEnvOptionFlag(command).option("--json", "Print one JSON object").action(run);
}

async function run(target: string | undefined, { env, port, out, envOption, json }: Flags): Promise<void> {
  const envOptions = await readEnvOptions(envOption);
  if (out !== undefined) {
    const { siteOf, writeSite } = await import("../node/pages/site.js");
    await writeSite(siteOf({ target, env, envOptions }), out);
    return json ? printJson("result", { out }) : print(`Wrote the playground to ${out}. Any static host can serve it.`);
  }
  const { url, close } = await play({ target, env, envOptions, port });
  const stopped = once(onInterrupt().signal, "abort");
  if (json) printJson("result", { url });
  else print(`The playground is at ${url}\nPress Ctrl+C to stop.`);
  await stopped;
  await close();
}
