import type { VNode } from "preact";
import { type Columns, differences, fieldPlot, type Plot } from "../../reports/plot.js";
import { Chart, Legend } from "../common/chart.js";
import type { ChartedRun } from "./use-training.js";

interface Props {
  runs: readonly ChartedRun[];
  /** The run folder that `policygrad play` was given, if any. */
  followed: { label: string; columns: Columns } | undefined;
  onClearEarlierRuns(): void;
}

export function Curves({ runs, followed, onClearEarlierRuns }: Props): VNode {
  const varied = differences(runs.map(({ settings }) => settings));
  const labelled = runs.map(({ number, settings, columns }) => {
    const own = varied.filter((name) => settings[name]).map((name) => `${name} ${settings[name]}`);
    return { label: [`Run ${number}`, ...own].join(", "), colour: number - (followed ? 0 : 1), columns };
  });
  const all = followed ? [{ ...followed, colour: 0 }, ...labelled] : labelled;
  const plotOf = (field: string): Plot => {
    const lines = all.map(({ columns: { steps = [], [field]: y }, ...line }) => {
      return { ...line, x: steps as number[], y: y ?? steps.map(() => null) };
    });
    return fieldPlot(field, lines);
  };
  // In competitive self-play the return stays near zero, so the rating is charted instead.
  const rated = all.some(({ columns }) => columns.rating?.some((rating) => rating !== null));
  return (
    <section class="stack" aria-label="Learning curves">
      <Chart plot={plotOf(rated ? "rating" : "meanReturn")} height={280} />
      <div class="charts" style={{ "--least": "250px" }}>
        <Chart plot={plotOf("entropy")} height={190} />
        <Chart plot={plotOf("valueLoss")} height={190} />
      </div>
      <div class="row">
        <div class="grow">
          <Legend lines={all} />
        </div>
        {runs.length > 1 && (
          <button type="button" onClick={onClearEarlierRuns}>
            Clear earlier runs
          </button>
        )}
      </div>
    </section>
  );
}
