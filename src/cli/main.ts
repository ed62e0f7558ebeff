#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { PolicygradError, UsageError } from "../base/errors.js";
import { installNode } from "../node/machine.js";
import { addCheck } from "./check.js";
import { addCompare } from "./compare.js";
import { addEnvs } from "./envs.js";
import { addEval } from "./eval.js";
import { finish } from "./output.js";
import { addSolve } from "./solve.js";
import { addTrain } from "./train.js";

declare const PACKAGE_VERSION: string;

const program = new Command("policygrad")
  .description("Policy-gradient reinforcement learning: REINFORCE, A2C and PPO.")
  .version(PACKAGE_VERSION)
  .addHelpText("after", "\nStart with:\n  policygrad train cartpole --stop-at 475\n  policygrad train ./my-env.ts")
  .exitOverride();
for (const add of [addTrain, addEval, addCheck, addEnvs, addSolve, addCompare]) add(program);

/** Prints a failure, and returns its exit status. Only the user's own errors, and our bugs, show a stack. */
function complain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (!(error instanceof PolicygradError)) console.error(error);
  else console.error(`error: ${error.message}${error.cause instanceof Error ? `\n\n${error.cause.stack}` : ""}`);
  return error instanceof UsageError ? 2 : 1;
}

installNode();
// An environment that waits on a promise which nothing will settle leaves the event loop empty.
process.once("beforeExit", () => {
  console.error(
    "error: The environment waits for something that can never happen: look for a promise that is not settled.",
  );
  process.exitCode = 1;
});
program
  .parseAsync()
  .catch((error) => {
    process.exitCode = complain(error);
  })
  .then(finish);
