import type { Command } from "commander";
import { requireReplaceable, writeOutput } from "../node/files/write.js";
import { REPORT_START, reportRuns } from "../node/pages/report.js";
import { print, printJson } from "./output.js";

export function addReport(program: Command): void {
  program
    .command("report")
    .description("Write one HTML page on some runs: curves with bands across seeds, and the options that differ")
    .argument("<runs...>", "Run folders")
    .option("--out <file>", "Where to write it", "report.html")
    .option("--json", "Print one JSON object")
    .action(run);
}

function run(folders: string[], { out, json }: { out: string; json?: boolean }): void {
  requireReportPath(out);
  writeOutput(out, reportRuns(folders));
  if (json) printJson("result", { out });
  else print(`Wrote ${out}.`);
}

export function requireReportPath(path: string): void {
  requireReplaceable(path, "report", (start) => start.startsWith(REPORT_START));
}
