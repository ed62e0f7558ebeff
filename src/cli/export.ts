import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { exportModule, exportOnnx } from "../export/index.js";
import { requireReplaceable, writeOutput } from "../node/files.js";
import { openSavedPolicy } from "../node/runs/saved-policy.js";
import type { Policy } from "../policy/policy.js";
import { print, printJson } from "./output.js";

interface Flags {
  format?: "onnx" | "js";
  out: string;
  json?: boolean;
}

export function addExport(program: Command): void {
  program
    .command("export")
    .description("Write a policy for use elsewhere: as ONNX, or as a JavaScript module that needs no package")
    .argument("<run>", "A run folder, or a policy file")
    .addOption(new Option("--format <format>", "What to write (default: by the name of --out)").choices(["onnx", "js"]))
    .requiredOption("--out <file>", "Where to write it; a module's type declaration goes beside it")
    .option("--json", "Print one JSON object")
    .action(run);
}

async function run(path: string, { out, format = /\.onnx$/i.test(out) ? "onnx" : "js", json }: Flags): Promise<void> {
  const files = await filesOf(openSavedPolicy(path).policy, format, out);
  const isExport = (start: string): boolean => /^(.{4}policygrad|\/\/ A policy, exported by policygrad)/s.test(start);
  for (const [file] of files) requireReplaceable(file, "export", isExport);
  for (const [file, content] of files) writeOutput(file, content);
  if (json) printJson("result", { format, out, files: files.map(([file]) => file) });
  else print(`Wrote ${files.map(([file]) => file).join(" and ")}.`);
}

async function filesOf(policy: Policy, format: "onnx" | "js", out: string): Promise<[string, string | Uint8Array][]> {
  if (format === "onnx") return [[out, await exportOnnx(policy)]];
  if (!/\.m?js$/.test(out))
    throw new UsageError(`--out ${out} must end in .js or .mjs for a module. For ONNX, give --format onnx.`);
  const { code, declaration } = await exportModule(policy);
  return [
    [out, code],
    [out.replace(/\.(m?)js$/, ".d.$1ts"), declaration],
  ];
}
