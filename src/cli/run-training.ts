// Runs training for the `train` and `resume` commands: shows progress, handles Ctrl+C and prints a summary.

import { existsSync } from "node:fs";
import { join } from "node:path";
import { EnvironmentError, messageOf } from "../base/errors.js";
import { formatCount, formatNumber, formatSeconds, formatWithError } from "../base/format.js";
import { Files } from "../node/runs/folder.js";
import type { RecordedResult } from "../node/runs/recorded.js";
import { STEP_CAP } from "../rollout/collector.js";
import type { Best } from "../training/best-policy.js";
import type { TrainRequest } from "../training/train.js";
import { openDisplay } from "./display.js";
import { describeWins, joinPresent, sanitize, shellQuote } from "./format.js";
import { onInterrupt } from "./interrupt.js";
import { watchSignals } from "./main-watchdog.js";
import { print, printJson } from "./output.js";

export async function runTraining(
  json: boolean,
  work: (hooks: Pick<TrainRequest, "onReport" | "signal">) => Promise<RecordedResult>,
): Promise<void> {
  const display = await openDisplay(json);
  const interrupt = onInterrupt();
  watchSignals();
  // An error in one of the environment's timers stops the run as Ctrl+C does, so that the run is saved.
  const uncaught: unknown[] = [];
  process.on("uncaughtException", (error) => {
    uncaught.push(error);
    interrupt.abort();
  });
  const result = await work({ onReport: display.show, signal: interrupt.signal }).finally(display.end);
  if (uncaught.length > 0) {
    const message = `An error was thrown outside any step: ${messageOf(uncaught[0])}\nThe run so far is in ${result.out}.`;
    throw new EnvironmentError(message, { cause: uncaught[0] });
  }

  if (result.stoppedBy === "signal") process.exitCode = 130;
  const { policy: _policy, options: _options, ...figures } = result;
  if (json) printJson("result", figures);
  else print(`\n${summarize(result)}\n\n${describeNextSteps(result)}`);
}

function summarize(result: RecordedResult): string {
  const { policy, options, steps, seconds, stoppedBy, backend, threads } = result;
  const { episodes, recentEpisodes, cutEpisodes, meanReturn } = result;
  const { winRate, gamesAgainstRandom, returnAgainstRandom = 0, rating } = result;
  const task = `${sanitize(policy.spec.environment.name)} with ${options.algorithm}`;
  const machine = `the ${backend} backend and ${threads} thread${threads > 1 ? "s" : ""}`;
  return joinPresent([
    `${stoppedBy === "signal" ? "Interrupted. " : ""}Trained ${task} for ${formatCount(steps)} steps in ${formatSeconds(seconds)}, on ${machine}.`,
    meanReturn === null
      ? stoppedBy !== "signal" &&
        `${episodes === 0 ? "No episode ended" : "Episodes have stopped ending"}, so there is no return to report. Train for more steps, or give the environment a lower maxSteps.`
      : winRate !== undefined
        ? `Against a random player it ${describeWins(winRate, gamesAgainstRandom)}, with a mean return of ${formatNumber(returnAgainstRandom)}. Its rating is ${rating}, where that player's is 0.`
        : `Mean return of the last ${recentEpisodes} episodes: ${formatNumber(meanReturn)}.`,
    options.stopAt !== "none" && stoppedBy === "steps" && `It did not reach ${options.stopAt}. More --steps may help.`,
    cutEpisodes > 0 &&
      `${cutEpisodes} episodes were cut at ${formatCount(STEP_CAP)} steps, since the environment has no maxSteps.`,
  ]);
}

function describeNextSteps({ out, best, steps, stoppedBy, rating }: RecordedResult): string {
  const latest = join(out, Files.policy);
  return joinPresent([
    existsSync(latest) && `The policy is in ${latest}.`,
    best && best.steps < steps && `The best evaluated, ${describeBest(best)}, is in ${Files.best}.`,
    stoppedBy === "signal"
      ? `To go on:\n  policygrad resume ${shellQuote(out)}`
      : `To see how well it plays:\n  policygrad eval ${shellQuote(out)}${rating === undefined ? "" : " --opponent random"}`,
  ]);
}

function describeBest({ steps, rating, meanReturn = 0, standardError }: Best): string {
  const value = rating ?? meanReturn;
  const figure = standardError === null ? formatNumber(value) : formatWithError(value, standardError);
  return `from step ${formatCount(steps)} with a ${rating === undefined ? "return" : "rating"} of ${figure}`;
}
