// Charts as plain data, which Node makes for a report and a page draws.

export interface Line {
  readonly label: string;
  /** Its place in the palette. */
  readonly colour: number;
  /** Ascending. */
  readonly x: readonly number[];
  readonly y: readonly (number | null)[];
  /** The lower and upper edges of a band round it. */
  readonly band?: readonly [readonly (number | null)[], readonly (number | null)[]];
  /** Drawn as loose dots, or as one large one, instead of joined up. */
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

/** A run's figures, by the names of a report's fields. `steps` is among them. */
export type Columns = Record<string, (number | null)[]>;

/** The fields that the playground charts. */
export const LIVE_FIELDS = ["steps", "meanReturn", "rating", "entropy", "valueLoss"] as const;

/** The title and the axis of each field that is worth a chart. */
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

/** The names of the settings that are not the same in all. */
export function differences(settings: readonly Readonly<Record<string, string>>[]): string[] {
  const names = [...new Set(settings.flatMap((one) => Object.keys(one)))];
  return names.filter((name) => settings.some((one) => one[name] !== settings[0][name]));
}
