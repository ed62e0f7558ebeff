// Checks that imports run one way: a folder of src/ imports only from those before it. See docs/architecture.md.
import { readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

// "." is the entry files at the top of src/.
const ORDER = [
  "base",
  "spaces",
  "kernels",
  "network",
  "policy",
  "environment",
  "rollout",
  "estimators",
  "algorithms",
  "training",
  "tabular",
  "comparison",
  "search",
  "catalog",
  "export",
  ".",
  "web",
  "node",
  "cli",
];
const rank = (file) => ORDER.indexOf(file.includes("/") ? file.split("/")[0] : ".");

const problems = [];
for (const found of readdirSync("src", { recursive: true })) {
  const file = found.replaceAll("\\", "/");
  if (!/\.tsx?$/.test(file) || file.endsWith(".test.ts") || file.includes("/built/")) continue;
  if (rank(file) < 0) problems.push(`${file} is in a folder that has no place in the order`);
  for (const [, target] of readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |import |import\()"([^"]+)"/g)) {
    const own = target.startsWith(".");
    if (own && rank(posix.join(posix.dirname(file), target)) > rank(file))
      problems.push(`${file} imports ${target}, which comes after it`);
    if (target.startsWith("node:") && rank(file) < rank("node/"))
      problems.push(`${file} must run in a browser, but imports ${target}`);
    if (target.startsWith("zod") && rank(file) < rank("training/"))
      problems.push(`${file} would put a schema library in the runtime`);
  }
}
console.log(problems.join("\n") || "Imports run one way.");
process.exitCode = problems.length > 0 ? 1 : 0;
