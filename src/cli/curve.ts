import { formatNumber } from "../base/format.js";

const EIGHTHS = " ▁▂▃▄▅▆▇█";

/** Draws a curve that is one character high, on the scale from `low` to `high`. */
export function drawSparkline(points: readonly number[], low: number, high: number): string {
  return points.map((value) => EIGHTHS[1 + Math.round(high > low ? (7 * (value - low)) / (high - low) : 0)]).join("");
}

/** Draws a filled curve of `width` by `height` characters, labelled on the left with its highest and lowest values. */
export function drawCurve(points: readonly number[], width: number, height: number): string {
  if (points.length === 0) return "";
  const [low, high] = [Math.min(...points), Math.max(...points)];
  const margin = Math.max(7, formatNumber(low).length, formatNumber(high).length);
  const columns = Math.max(2, width - margin - 2);
  const levels = Array.from({ length: columns }, (_, column) => {
    const value = points[Math.round((column * (points.length - 1)) / (columns - 1))];
    return 1 + Math.round((high > low ? (value - low) / (high - low) : 0) * (8 * height - 1));
  });
  return Array.from({ length: height }, (_, row) => {
    const label = row === 0 ? formatNumber(high) : row === height - 1 ? formatNumber(low) : "";
    const floor = 8 * (height - 1 - row);
    const cells = levels.map((level) => EIGHTHS[Math.max(0, Math.min(8, level - floor))]);
    return `${label.padStart(margin)} ${label ? "┤" : "│"}${cells.join("")}`;
  }).join("\n");
}
