// Checks that imports run one way: a folder of src/ imports only from those before it, and no files import each other
// in a circle, even for types. See docs/architecture.md.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

// "." is the entry files at the top of src/. A file belongs to the deepest folder that is listed.
const ORDER = `base spaces options formats kernels network policy environment rollout estimators parallel learner
  algorithms evaluation selfplay training checker agent tabular comparison sweeps catalog export reports . web
  node/files node/process node/platform node/modules node/gymnasium node/envs node/jobs node/queue node/runs
  node/pages node/sweeps node node/workers cli`.split(/\s+/);

function rank(file) {
  const folder = posix.dirname(file);
  if (ORDER.includes(folder)) return folder === "." && !/\.tsx?$/.test(file) ? -1 : ORDER.indexOf(folder);
  return rank(folder);
}

const problems = [];
const imports = new Map();
for (const found of readdirSync("src", { recursive: true })) {
  const file = found.replaceAll("\\", "/");
  if (!/\.tsx?$/.test(file) || file.endsWith(".test.ts") || file.includes("/built/")) continue;
  if (rank(file) < 0) problems.push(`${file} is in a folder that has no place in the order`);
  imports.set(file, []);
  for (const [, name] of readFileSync(`src/${file}`, "utf8").matchAll(/(?:from |import |import\()"([^"]+)"/g)) {
    if (name.startsWith("node:") && rank(file) <= ORDER.indexOf("web"))
      problems.push(`${file} must run in a browser, but imports ${name}`);
    if (!name.startsWith(".") || !name.endsWith(".js")) continue;
    const stem = posix.join(posix.dirname(file), name.slice(0, -3));
    const target = existsSync(`src/${stem}.tsx`) ? `${stem}.tsx` : `${stem}.ts`;
    if (rank(target) > rank(file)) problems.push(`${file} imports ${target}, which comes after it`);
    else imports.get(file).push(target);
  }
}

// A depth-first search, in which `path` is the chain of imports that led to `file`.
const searched = new Set();
function findCircles(file, path) {
  if (path.includes(file)) problems.push(`A circle: ${[...path.slice(path.indexOf(file)), file].join(" → ")}`);
  if (searched.has(file)) return;
  searched.add(file);
  for (const target of imports.get(file) ?? []) findCircles(target, [...path, file]);
}
for (const file of imports.keys()) findCircles(file, []);

console.log(problems.join("\n") || "Imports run one way.");
process.exitCode = problems.length > 0 ? 1 : 0;
