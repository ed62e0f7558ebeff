// Shows a run's progress: live on a terminal, as plain lines in a pipe, or as JSON.
import { formatCount, formatNumber, formatSeconds } from "../base/format.js";
import { describeReturn, formatMetrics, joinPresent } from "./format.js";
import { type Display, print, printJson } from "./output.js";

export async function openDisplay(json: boolean | undefined): Promise<Display> {
  if (json) return { show: (report) => printJson("report", report), end() {} };
  if (!process.stdout.isTTY || process.env.TERM === "dumb") return plainLines();
  return (await import("./live-display.js")).liveDisplay();
}

/** Prints a line for each twentieth of the run, and at least one line every ten seconds. */
function plainLines(): Display {
  let twentieth = 0;
  let seconds = 0;
  return {
    show(report) {
      const reached = Math.floor((20 * report.steps) / report.totalSteps);
      if (reached === twentieth && report.seconds - seconds < 10) return;
      [twentieth, seconds] = [reached, report.seconds];
      const fields = [
        `steps ${formatCount(report.steps)}`,
        describeReturn(report),
        `entropy ${formatNumber(report.entropy)}`,
        formatMetrics(report.metrics),
        `${formatCount(report.stepsPerSecond)} steps/s`,
        formatSeconds(report.seconds),
      ];
      print(joinPresent(fields, "  "));
    },
    end() {},
  };
}
