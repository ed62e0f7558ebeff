import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { formatNumber } from "../../base/format.js";
import type { Plot } from "../../reports/plot.js";
import { Chart } from "../common/chart.js";
import { BATCHES, DAYS, REWARDS, type Scatter, studyEstimators } from "./lessons.js";
import { NumberSelect } from "./number-select.js";

const CAPTIONS: Record<string, [title: string, reason: string]> = {
  "whole return": ["Whole return", "Every choice is credited with all the week's pay, also what came before it."],
  "reward-to-go": ["Reward-to-go", "A choice cannot change the past, so earlier pay is only noise. Leave it out."],
  "mean baseline": [
    "With a baseline",
    "Subtract what the other episodes earned from that day on. What is left is mostly the choice's doing.",
  ],
};

export function VarianceLesson(): VNode {
  const [episodes, setEpisodes] = useState(16);
  const [seed, setSeed] = useState(1);
  const [study, setStudy] = useState<Awaited<ReturnType<typeof studyEstimators>>>();
  useEffect(() => void studyEstimators(episodes, seed).then(setStudy), [episodes, seed]);
  const limit = Math.ceil(Math.max(...(study?.scatters[0].samples.flat().map(Math.abs) ?? [])));
  const plotOf = ({ name, samples, variance }: Scatter, colour: number, [x, y]: readonly number[]): Plot => {
    // The chart keeps one dot for each x, so a tiny offset makes equal x values distinct.
    const sorted = samples
      .map(([sun, rain], index) => [sun + 1e-9 * index, rain])
      .sort((one, other) => one[0] - other[0]);
    return {
      title: `${CAPTIONS[name][0]}: variance ${formatNumber(variance)}`,
      xLabel: "Cycle more in the sun",
      yLabel: "Cycle more in the rain",
      range: [-limit, limit],
      lines: [
        { label: name, colour, marks: "dots", x: sorted.map(([sun]) => sun), y: sorted.map(([, rain]) => rain) },
        { label: "The true gradient", colour: 7, marks: "target", x: [x], y: [y] },
      ],
    };
  };
  return (
    <section class="stack chapter">
      <div>
        <h2>2. The same gradient, with less noise</h2>
        <p class="muted">
          On each of {DAYS} days you cycle or take the bus. Cycling pays {REWARDS.sun.cycle} in the sun and{" "}
          {REWARDS.rain.cycle} in the rain, and the bus always {REWARDS.sun.bus}. Each small dot is the gradient as one
          batch of random weeks estimates it, and there are {BATCHES}. The large dot is the true gradient. All three
          estimators are right on average.
        </p>
      </div>
      <div class="row">
        <NumberSelect
          label="Episodes in a batch"
          value={episodes}
          choices={[4, 16, 64]}
          describe={(count) => `${count} episodes in a batch`}
          onChange={setEpisodes}
        />
        <button type="button" onClick={() => setSeed(seed + 1)}>
          Sample again
        </button>
      </div>
      <div class="charts" style={{ "--least": "300px" }}>
        {study?.scatters.map((scatter, index) => (
          <div key={scatter.name} class="stack">
            <Chart plot={plotOf(scatter, index, study.truth)} height={340} />
            <p class="muted">{CAPTIONS[scatter.name][1]}</p>
          </div>
        ))}
      </div>
    </section>
  );
}
