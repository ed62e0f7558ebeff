import { formatNumber, formatOption } from "../base/format.js";
import { describeOptions, type SweepPlan } from "../sweeps/plan.js";
import { countFailures, type Ranked } from "../sweeps/ranking.js";
import type { ReportDocument } from "./document.js";
import { curveSections, type LoggedRun } from "./runs.js";

const MAX_CURVES = 8;

export function describeSweep(
  name: string,
  { seeds, episodes, greedy }: SweepPlan,
  ranking: readonly Ranked[],
  readRun: (folder: string) => LoggedRun,
): ReportDocument {
  const groups = ranking.slice(0, MAX_CURVES).map(({ varied, trials }, index) => ({
    label: `${index + 1}. ${describeOptions(varied)}`,
    runs: trials.filter(({ score }) => score !== undefined).map(({ folder }) => readRun(folder)),
  }));
  const failures = ranking.flatMap(({ varied, trials }) =>
    trials.flatMap(({ seed, error }) => (error === undefined ? [] : [[describeOptions(varied), `${seed}`, error]])),
  );
  return {
    title: `A sweep on ${name}`,
    summary: `${ranking.length} candidates, each on ${seeds.length} seeds. The curves are those of the best ${groups.length}.`,
    sections: [
      {
        heading: "Ranking",
        note: `A trial's score is the mean return of ${episodes} unseen episodes, with ${greedy ? "greedy" : "sampled"} actions. Where intervals overlap, the order may be luck.`,
        table: rankingTable(ranking),
      },
      ...(failures.length > 0
        ? [{ heading: "Failed trials", table: [["Options", "Seed", "Cause"], ...failures] }]
        : []),
      ...curveSections(groups),
    ],
  };
}

export function rankingTable(ranking: readonly Ranked[]): string[][] {
  return [
    ["rank", ...Object.keys(ranking[0].varied), "interquartile mean", "95% interval", "seeds"],
    ...ranking.map(({ varied, score, interval, trials }, index) => [
      `${index + 1}`,
      ...Object.values(varied).map(formatOption),
      formatNumber(score),
      interval?.map(formatNumber).join(" to ") ?? "-",
      describeSeeds(trials),
    ]),
  ];
}

/** Says how many of a candidate's trials produced a score. */
function describeSeeds(trials: Ranked["trials"]): string {
  const failed = countFailures({ trials });
  return `${trials.length - failed} of ${trials.length}${failed > 0 ? ` (${failed} failed)` : ""}`;
}
