#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { PolicygradError, UsageError } from "../base/errors.js";
import { builtIns } from "../catalog/names.js";
import { provideOwnPackage } from "../node/modules/own-package.js";
import { installNode } from "../node/platform/install.js";
import { addCheck } from "./check.js";
import { addCompare } from "./compare.js";
import { addEnvs } from "./envs.js";
import { addEval } from "./eval.js";
import { addExport } from "./export.js";
import { redactPasswords } from "./format.js";
import { startWatchdog } from "./main-watchdog.js";
import { flushAndExit } from "./output.js";
import { addPlay } from "./play.js";
import { addReport } from "./report.js";
import { addResume } from "./resume.js";
import { addSolve } from "./solve.js";
import { addSweep } from "./sweep.js";
import { addTrain } from "./train.js";
import { addWorker } from "./worker.js";

declare const PACKAGE_VERSION: string;

const program = new Command("policygrad")
  .description("Policy-gradient reinforcement learning: REINFORCE, A2C and PPO.")
  .version(PACKAGE_VERSION)
  .addHelpText(
    "after",
    "\nStart with:\n  policygrad play\n  policygrad train cartpole --stop-at 475\n  policygrad train ./my-env.ts",
  )
  .configureOutput({ outputError: (text, write) => write(redactPasswords(text)) })
  .exitOverride();
addTrain(program);
addEval(program);
addResume(program);
addExport(program);
addCheck(program);
addEnvs(program);
addSolve(program);
addCompare(program);
addPlay(program);
addReport(program);
addSweep(program);
addWorker(program);

/** Prints a failure, and returns its exit status. A stack is shown only for errors in the user's code, and for our bugs. */
function reportError(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  if (error instanceof PolicygradError) {
    const stack = error.cause instanceof Error ? `\n\n${error.cause.stack}` : "";
    console.error(`error: ${redactPasswords(error.message)}${stack}`);
  } else console.error(error);
  return error instanceof UsageError ? 2 : 1;
}

// These commands may step a user's environment on this thread. A built-in never blocks, so it needs no watchdog.
program.hook("preAction", (_, command) => {
  if (["train", "resume", "eval", "check", "compare"].includes(command.name()) && !builtIns.has(command.args[0]))
    startWatchdog(reportError);
});

installNode();
provideOwnPackage(() => import("../node/index.js"));
let completed = false;
process.once("exit", () => {
  if (completed || process.exitCode) return;
  console.error(
    "error: The command was cut short. The environment called process.exit, or waits on a promise that nothing will settle.",
  );
  process.exitCode = 1;
});
program
  .parseAsync()
  .catch((error) => {
    process.exitCode = reportError(error);
  })
  .then(() => {
    completed = true;
    return flushAndExit();
  });
