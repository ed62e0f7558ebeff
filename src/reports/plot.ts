// Charts as plain data. Reports and the playground build them, and `web/common/chart.tsx` draws them.

export interface Line {
  readonly label: string;
  /** An index into the palette. */
  readonly colour: number;
  /** The values must be in ascending order. */
  readonly x: readonly number[];
  readonly y: readonly (number | null)[];
  /** The lower and upper edges of a shaded band around the line. */
  readonly band?: readonly [readonly (number | null)[], readonly (number | null)[]];
  /** Draws unconnected points instead of a line: small ones for "dots", and a large one for "target". */
  readonly marks?: "dots" | "target";
}

export interface Plot {
  readonly title: string;
  readonly xLabel: string;
  readonly yLabel: string;
  readonly lines: readonly Line[];
  /** Fixes both axes to this range. */
  readonly range?: readonly [number, number];
}

/** A run's progress log, with one column for each field of `Report`, including `steps`. */
export type Columns = Record<string, (number | null)[]>;

/** The fields that the playground charts. */
export const LIVE_FIELDS = ["steps", "meanReturn", "rating", "entropy", "valueLoss"] as const;

/** The title and y-axis label of each field that gets a chart. */
export const FIELDS: Readonly<Record<string, readonly [title: string, axis: string]>> = {
  meanReturn: ["Return", "Mean of 100 episodes"],
  rating: ["Rating", "Elo; random play is 0"],
  winRate: ["Wins against random play", "Share of games"],
  returnAgainstRandom: ["Return against random play", "Mean return"],
  evalReturn: ["Evaluation", "Mean return"],
  meanLength: ["Episode length", "Steps"],
  entropy: ["Entropy", "Nats"],
  valueLoss: ["Value loss", "Mean squared error"],
  explainedVariance: ["Explained variance", "Share"],
  approxKl: ["KL divergence", "Nats per update"],
  clipFraction: ["Clipped ratios", "Share"],
  gradientNorm: ["Gradient norm", "Before clipping"],
  stepsPerSecond: ["Speed", "Steps per second"],
};

/** Returns the chart of a field of the progress log, which may be one of the environment's metrics. */
export function fieldPlot(field: string, lines: readonly Line[]): Plot {
  const [title, yLabel] = FIELDS[field] ?? [field.replace("metrics.", ""), "Mean"];
  return { title, xLabel: "Steps", yLabel, lines };
}

/** Returns the names of the settings whose values differ between the records. */
export function differences(settings: readonly Readonly<Record<string, string>>[]): string[] {
  const names = [...new Set(settings.flatMap((one) => Object.keys(one)))];
  return names.filter((name) => settings.some((one) => one[name] !== settings[0][name]));
}
