// Reports: one HTML page each, which holds its data, its script and its style.
import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { mustBe, UsageError } from "../../base/errors.js";
import { formatOption } from "../../base/format.js";
import type { Comparison } from "../../comparison/compare.js";
import { describeComparison } from "../../reports/comparison.js";
import type { ReportDocument } from "../../reports/document.js";
import { describeRuns, type LoggedRun } from "../../reports/runs.js";
import { builtFile } from "../files/built-file.js";
import { Files } from "../runs/folder.js";
import { readProgress } from "../runs/progress-log.js";
import { requireRunRecord } from "../runs/record.js";

/** How every report begins. */
export const REPORT_START = '<!doctype html><meta charset="utf-8"><meta name="generator" content="policygrad">';
const RUN_LIMIT = 1000;

/** The HTML of a report on some run folders. Runs that differ only in their seed share a line and a band. */
export function reportRuns(folders: readonly string[]): string {
  if (!Array.isArray(folders) || folders.length === 0 || folders.length > RUN_LIMIT)
    throw new UsageError(mustBe("The list of runs", folders, `from 1 to ${RUN_LIMIT} run folders`));
  return writePage(describeRuns([...new Set(folders)].map(readRun)));
}

/** The HTML of a report on the result of `compare`. `name` is the environment's name. */
export function reportComparison(comparison: Comparison, name: string): string {
  return writePage(describeComparison(comparison, name));
}

export function readRun(folder: string): LoggedRun {
  const { source, options, opponent } = requireRunRecord(folder);
  const envOptions = Object.entries(source?.envOptions ?? {}).map(([name, value]) => [`env.${name}`, value]);
  const settings = {
    env: source ? basename(source.env) : "An environment given as an object",
    ...Object.fromEntries(envOptions),
    ...(opponent && { opponent: basename(`${opponent}`) }),
    ...options,
  };
  return {
    name: folder,
    settings: Object.fromEntries(Object.entries(settings).map(([name, value]) => [name, formatOption(value)])),
    columns: readProgress(join(folder, Files.progress)),
  };
}

export function writePage(report: ReportDocument): string {
  const built = (name: string): string => readFileSync(builtFile(`report/${name}`), "utf8");
  // Every "<" in the data is escaped, so that no string can close the script element.
  return `${REPORT_START}
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="content-security-policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<title>policygrad</title>
<link rel="icon" href="data:,">
<style>${built("main.css")}</style>
<script id="data" type="application/json">${JSON.stringify(report).replaceAll("<", "\\u003c")}</script>
<script type="module">${built("main.js")}</script>
</html>
`;
}
