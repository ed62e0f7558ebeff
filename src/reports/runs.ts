import { formatCount, formatNumber, formatSeconds } from "../base/format.js";
import { acrossRuns, downsample } from "./curves.js";
import type { ReportDocument, ReportSection } from "./document.js";
import { type Columns, differences, FIELDS, fieldPlot, type Plot } from "./plot.js";

export interface LoggedRun {
  readonly name: string;
  /** The environment and every option, as text. */
  readonly settings: Readonly<Record<string, string>>;
  readonly columns: Columns;
}

/** Runs that differ only in `IGNORED_SETTINGS`. They are averaged into one curve. */
interface Group {
  readonly label: string;
  readonly runs: readonly LoggedRun[];
}

/** The seed, and the options that do not affect what is learned. */
const IGNORED_SETTINGS = ["seed", "threads", "workers", "stepTimeout", "checkpointEvery", "snapshots"];
const OUTCOMES = ["meanReturn", "rating", "winRate", "returnAgainstRandom", "evalReturn"];
/** These limits keep a report's size independent of the length of its runs. */
const MAX_POINTS = 150;
const MAX_METRICS = 24;

export function describeRuns(runs: readonly LoggedRun[]): ReportDocument {
  const differing = differences(runs.map(({ settings }) => settings));
  const varied = differing.filter((name) => !IGNORED_SETTINGS.includes(name));
  const groups = groupsOf(runs, varied);
  const envs = [...new Set(runs.map(({ settings }) => settings.env))];
  const shared = Object.entries(runs[0].settings).filter(([name]) => !differing.includes(name));
  const options: ReportSection = {
    heading: "Options that differ",
    table: [
      ["Option", ...groups.map(({ label }) => label)],
      ...varied.map((name) => [name, ...groups.map(({ runs: [{ settings }] }) => settings[name] ?? "-")]),
    ],
  };
  return {
    title: envs.join(", "),
    summary: `${runs.length} run${runs.length > 1 ? "s" : ""} of policygrad. A point on a curve is a mean over a stretch of steps, so the last may differ from a run's final figure.`,
    sections: [
      // Returns of different environments do not belong on one axis.
      ...envs.flatMap((env) =>
        curveSections(groups.filter(({ runs: [{ settings }] }) => settings.env === env)).map((section) =>
          envs.length > 1 ? { ...section, heading: `${env}: ${section.heading.toLowerCase()}` } : section,
        ),
      ),
      ...(varied.length > 0 ? [options] : []),
      {
        heading: "Runs",
        table: [["Run", "Group", "Seed", "Steps", "Time", "Last return", "Rating"], ...groups.flatMap(rowsOf)],
      },
      { heading: "Shared options", note: shared.map(([name, value]) => `${name} ${value}`).join(" · ") },
    ],
  };
}

export function curveSections(groups: readonly Group[]): ReportSection[] {
  const logs = groups.map(({ runs }) => runs.map(({ columns }) => downsample(columns, MAX_POINTS)));
  const plotOf = (field: string): Plot[] => {
    const lines = groups.flatMap(({ label }, colour) => {
      const curve = acrossRuns(logs[colour], field);
      return curve ? [{ label, colour, ...curve }] : [];
    });
    return lines.length > 0 ? [fieldPlot(field, lines)] : [];
  };
  const metrics = [...new Set(logs.flat().flatMap(Object.keys))].filter((name) => name.startsWith("metrics."));
  const banded = groups.some(({ runs }) => runs.length > 1);
  const bandNote = "A line is the mean over seeds, and its band runs from the lowest seed to the highest.";
  const metricsNote = `The first ${MAX_METRICS} of ${metrics.length}. progress.csv has the rest.`;
  const diagnostics = Object.keys(FIELDS).filter((field) => !OUTCOMES.includes(field));
  return [
    { heading: "Learning", note: banded ? bandNote : undefined, plots: OUTCOMES.flatMap(plotOf) },
    {
      heading: "The environment's metrics",
      note: metrics.length > MAX_METRICS ? metricsNote : undefined,
      plots: metrics.slice(0, MAX_METRICS).flatMap(plotOf),
    },
    { heading: "Diagnostics", plots: diagnostics.flatMap(plotOf) },
  ].filter(({ plots }) => plots.length > 0);
}

function groupsOf(runs: readonly LoggedRun[], varied: readonly string[]): Group[] {
  const byKey = Map.groupBy(runs, (run) => JSON.stringify(varied.map((name) => run.settings[name])));
  const members = [...byKey.values()];
  // A label needs only the first few settings that tell the groups apart.
  const labelsBy = (names: string[]): string[] =>
    members.map(([{ settings }]) =>
      names
        .map((name) => (["env", "algorithm"].includes(name) ? settings[name] : `${name} ${settings[name] ?? "-"}`))
        .join(", "),
    );
  const labelNames: string[] = [];
  for (const name of varied)
    if (new Set(labelsBy([...labelNames, name])).size > new Set(labelsBy(labelNames)).size) labelNames.push(name);
  const labels = labelsBy(labelNames.length > 0 ? labelNames : ["algorithm"]);
  return labels.map((label, index) => ({ label, runs: members[index] }));
}

function rowsOf({ label, runs }: Group): string[][] {
  return runs.map(({ name, settings, columns }) => {
    const last = (field: string): number | null => columns[field]?.at(-1) ?? null;
    const [steps, seconds] = [formatCount(last("steps") ?? 0), formatSeconds(last("seconds") ?? 0)];
    return [name, label, settings.seed, steps, seconds, formatNumber(last("meanReturn")), formatNumber(last("rating"))];
  });
}
