// Shows a run's progress: live on a terminal, as plain lines in a pipe, or as JSON.
import { formatCount, formatNumber, formatSeconds } from "../base/format.js";
import type { Report } from "../training/progress.js";
import { drawCurve } from "./curve.js";
import { describeReturn, formatMetrics, joinPresent } from "./format.js";
import { print, printJson } from "./output.js";

interface Display {
  show(report: Report): void;
  /** Leaves the last state on the screen. */
  end(): void;
}

const FRAME_MILLISECONDS = 100;
const MAX_POINTS = 512;

export async function openDisplay(json: boolean | undefined): Promise<Display> {
  if (json) return { show: (report) => printJson("report", report), end() {} };
  return process.stdout.isTTY && process.env.TERM !== "dumb" ? liveDisplay() : plainLines();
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

/** Shows a return curve, a progress bar and the latest figures, and redraws them in place. */
async function liveDisplay(): Promise<Display> {
  const { createLogUpdate } = await import("log-update");
  const draw = createLogUpdate(process.stdout, { showCursor: true });
  let points: number[] = [];
  let stride = 1;
  let latest: Report | undefined;
  let drawnAt = -Infinity;
  return {
    show(report) {
      if (report.rating !== undefined && latest?.rating === undefined) points = [];
      if (report.update % stride === 0) points.push(...scoreOf(report));
      // The curve always spans the whole run, so every other point is dropped when the limit is reached.
      if (points.length === MAX_POINTS) [points, stride] = [points.filter((_, index) => index % 2 === 1), 2 * stride];
      latest = report;
      if (performance.now() - drawnAt < FRAME_MILLISECONDS) return;
      draw(frame(report, points, true));
      drawnAt = performance.now();
    },
    end() {
      if (latest) draw(frame(latest, [...points, ...scoreOf(latest)], false));
      draw.done();
    },
  };
}

/** Returns the point that a report adds to the curve, if any. */
function scoreOf({ rating, meanReturn }: Report): number[] {
  return meanReturn === null ? [] : [rating ?? meanReturn];
}

function frame(report: Report, points: readonly number[], running: boolean): string {
  const width = Math.max(20, Math.min((process.stdout.columns || 80) - 1, 79));
  const share = Math.min(report.steps / report.totalSteps, 1);
  const left = Math.max(report.totalSteps - report.steps, 0) / report.stepsPerSecond;
  const time = running ? `${formatSeconds(left)} left` : formatSeconds(report.seconds);
  const status = ` ${Math.floor(100 * share)}%  ${formatCount(report.steps)} steps  ${time}`;
  const length = Math.max(5, width - 44);
  const filled = Math.round(share * length);
  return joinPresent([
    drawCurve(points, width, 6),
    "█".repeat(filled) + "░".repeat(length - filled) + status,
    `${describeReturn(report)}  entropy ${formatNumber(report.entropy)}  ${formatCount(report.stepsPerSecond)} steps/s`,
    formatMetrics(report.metrics),
  ]);
}
