import { createLogUpdate } from "log-update";
import { formatCount, formatNumber, formatSeconds } from "../base/format.js";
import type { Report } from "../training/progress.js";
import { drawCurve } from "./curve.js";
import { describeReturn, formatMetrics, joinPresent } from "./format.js";
import type { Display } from "./output.js";

const FRAME_MILLISECONDS = 100;
const MAX_POINTS = 512;

/** Shows a return curve, a progress bar and the latest figures, and redraws them in place. */
export function liveDisplay(): Display {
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
