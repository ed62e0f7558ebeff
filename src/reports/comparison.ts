import { formatCount, formatNumber, formatWithError } from "../base/format.js";
import type { Comparison } from "../comparison/compare.js";
import type { Measurement } from "../comparison/gradient-stats.js";
import type { ReportDocument, ReportSection } from "./document.js";
import type { Line } from "./plot.js";

export function describeComparison(comparison: Comparison, name: string): ReportDocument {
  const { curves, seeds, score } = comparison;
  const lines = curves.map(({ name: label, points }, colour): Line => {
    const shifted = (errors: number): number[] =>
      points.map(({ value, standardError }) => value + errors * standardError);
    return { label, colour, x: points.map(({ steps }) => steps), y: shifted(0), band: [shifted(-1), shifted(1)] };
  });
  const learning: ReportSection = {
    heading: "Learning",
    note: `A line is the mean over ${seeds} seeds, and its band is one standard error each way.`,
    plots: [{ title: "Each estimator's learning curve", xLabel: "Steps", yLabel: score, lines }],
  };
  return {
    title: `Gradient estimators on ${name}`,
    summary: "How far each estimate of the policy gradient scatters, and how fast it learns.",
    sections: [describeEstimators(comparison), ...(lines.length > 0 ? [learning] : [])],
  };
}

export function describeEstimators(comparison: Comparison): Required<Omit<ReportSection, "plots">> {
  const { estimators, batches, episodesPerBatch, gamma, gradientNorm } = comparison;
  const known = gradientNorm !== null;
  return {
    heading: `At the starting policy: ${formatCount(batches)} batches of ${episodesPerBatch} episodes, gamma ${gamma}, ± one standard error`,
    table: [
      ["estimator", "variance", ...(known ? ["bias", "angle (degrees)"] : [])],
      ...estimators.map(({ name, variance, bias, angle }) => [
        name,
        ...(known ? [variance, bias, angle] : [variance]).map(withError),
      ]),
    ],
    note: known
      ? `The true gradient has length ${formatNumber(gradientNorm)}. A bias within two or three standard errors is only noise.\nThe angle is that of one batch's estimate: 90 is no better than a guess.`
      : "Bias and angle need the true gradient, which only a finite MDP has.",
  };
}

export function withError(measurement: Measurement | null): string {
  return measurement ? formatWithError(measurement.value, measurement.standardError) : "";
}
