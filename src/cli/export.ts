import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { type Command, Option } from "commander";
import { UsageError } from "../base/errors.js";
import { exportModule, exportOnnx } from "../export/index.js";
import { needsFloat64 } from "../network/onnx-inputs.js";
import { requireReplaceable, writeOutput } from "../node/files/write.js";
import { RUN_FILE } from "../node/runs/record.js";
import { openSavedPolicy } from "../node/runs/saved-policy.js";
import type { Policy } from "../policy/policy.js";
import { Layout } from "../spaces/layout.js";
import { fieldOf } from "../spaces/values.js";
import { sanitize } from "./format.js";
import { print, printJson } from "./output.js";

const FORMATS = ["onnx", "js", "safetensors"] as const;
type Format = (typeof FORMATS)[number];

interface Flags {
  format?: Format;
  out: string;
  json?: boolean;
}

export function addExport(program: Command): void {
  program
    .command("export")
    .description(
      "Write a policy for use elsewhere: as ONNX, a JavaScript module that needs no package, or a policy file with no critic",
    )
    .argument("<run>", "A run folder, or a policy file")
    .addOption(new Option("--format <format>", "What to write (default: by the name of --out)").choices(FORMATS))
    .requiredOption("--out <file>", "Where to write it; a module's type declaration goes beside it")
    .option("--json", "Print one JSON object")
    .action(run);
}

async function run(path: string, { out, format = formatOf(out), json }: Flags): Promise<void> {
  const { policy } = openSavedPolicy(path);
  const files = await filesOf(policy, format, out);
  for (const [file] of files) requireReplaceable(file, "export", (start) => isExport(file, start));
  for (const [file, content] of files) writeOutput(file, content);
  const float64 = format === "onnx" ? float64Inputs(policy) : [];
  if (json) return printJson("result", { format, out, files: files.map(([file]) => file), float64 });
  print(`Wrote ${files.map(([file]) => file).join(" and ")}.`);
  for (const input of float64)
    print(`Its input ${sanitize(input)} is float64, since float32 is too coarse for how little it varies.`);
}

/** The names of the inputs that an ONNX model takes as float64. */
function float64Inputs(policy: Policy): string[] {
  const { spec, mean, scale } = policy.toData();
  const parts = new Layout(spec.observationSpace).parts.filter((part) => needsFloat64(part, mean, scale));
  return parts.map((part) => fieldOf(part, "observation"));
}

function formatOf(out: string): Format {
  return /\.onnx$/i.test(out) ? "onnx" : /\.safetensors$/i.test(out) ? "safetensors" : "js";
}

/**
 * Whether `file`, which begins with `start`, is an earlier export that may be overwritten. A policy file that has a
 * critic or is in a run folder is not one, because overwriting it would lose data.
 */
function isExport(file: string, start: string): boolean {
  if (!start.includes("policygrad-policy"))
    return /^(.{4}policygrad|\/\/ A policy, exported by policygrad)/s.test(start);
  const inRun = [".", ".."].some((folder) => existsSync(join(dirname(file), folder, RUN_FILE)));
  return !inRun && !openSavedPolicy(file).policy.toData().critic;
}

async function filesOf(policy: Policy, format: Format, out: string): Promise<[string, string | Uint8Array][]> {
  if (format === "onnx") return [[out, await exportOnnx(policy)]];
  if (format === "safetensors") return [[out, policy.toBytes({ critic: false })]];
  if (!/\.m?js$/.test(out))
    throw new UsageError(`--out ${out} must end in .js or .mjs for a module. For ONNX, give --format onnx.`);
  const { code, declaration } = await exportModule(policy);
  return [
    [out, code],
    [out.replace(/\.(m?)js$/, ".d.$1ts"), declaration],
  ];
}
