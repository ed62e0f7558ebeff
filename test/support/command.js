// Runs the built command as a user does, in a folder of its own.
import { spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** A new folder that holds `files`, and is removed after the test. */
export function scratch(files = {}) {
  const folder = mkdtempSync(join(tmpdir(), "policygrad-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return folder;
}

/** Resolves when the program ends. `onOutput` gets the child and all that it has printed so far. */
export function run(program, words, { env, onOutput, ...settings } = {}) {
  const child = spawn(program, words, { ...settings, env: { ...process.env, ...env } });
  const result = { stdout: "", stderr: "" };
  for (const stream of ["stdout", "stderr"]) {
    child[stream].setEncoding("utf8").on("data", (text) => {
      result[stream] += text;
      onOutput?.(child, result);
    });
  }
  const lines = () =>
    result.stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  return new Promise((resolve, reject) => {
    child.on("error", reject);
    child.on("close", (status) => resolve({ ...result, status, lines, result: () => lines().at(-1) }));
  });
}

/** `line` is split at spaces, unless it is a list. */
export function policygrad(cwd, line, settings) {
  const words = Array.isArray(line) ? line : line.split(" ");
  return run(process.execPath, [join(ROOT, "dist/cli.cjs"), ...words], { cwd, ...settings });
}
