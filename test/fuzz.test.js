// Each parser is fuzzed in a process of its own, which dies if it passes the cap on its heap or hangs.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { ROOT, scratch } from "./support/command.js";

test.each([
  ["policy", 3000],
  ["checkpoint", 1000],
  ["version-1-checkpoint", 1000],
  ["mdp", 3000],
  ["maze", 2000],
  ["sweep", 1000],
  ["bridge", 5000],
])("each mutant of a %s ends in a result or a refusal", async (target, count) => {
  const outfile = join(scratch(), "fuzz.mjs");
  await build({
    entryPoints: [join(ROOT, "test/support/fuzz.js")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    mainFields: ["module", "main"],
  });
  const words = ["--max-old-space-size=200", outfile, target, ROOT, `${count}`];
  const { results, refusals, crashes } = JSON.parse(
    (await promisify(execFile)(process.execPath, words, { timeout: 120_000 })).stdout,
  );
  expect(crashes).toEqual([]);
  expect(Math.min(results, refusals)).toBeGreaterThan(count / 100);
});
