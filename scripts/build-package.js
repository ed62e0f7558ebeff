// Bundles each entry of the package, and writes the type declarations.
import { execSync } from "node:child_process";
import { chmodSync, copyFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";
import { buildStandalone } from "./build-standalone.js";

const { version, dependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"));
const common = {
  outdir: "dist",
  bundle: true,
  platform: "neutral",
  target: "es2025",
  // The main file of jsonc-parser is UMD, which no bundler can follow.
  mainFields: ["module", "main"],
  // Zod is not among these: the few parts that we use load far sooner in the bundle than its hundred files do.
  external: ["node:*", ...Object.keys({ ...dependencies, ...peerDependencies })],
  // The event log's encoder is bundled for the same reason. The rest of its package loads only for an ONNX export.
  alias: { "@bufbuild/protobuf/wire": "./node_modules/@bufbuild/protobuf/dist/esm/wire/index.js" },
};

await buildStandalone();

rmSync("dist", { recursive: true, force: true });
// An extra entry, which is not kept, puts the built-ins that need no Zod in a chunk that a page can take on its own.
const plainBuiltIns = readFileSync("src/catalog/index.ts", "utf8").replace(
  /^export .* from "\.\/(.+)\.js";$/gm,
  (line, name) => (readFileSync(`src/catalog/${name}.ts`, "utf8").includes("../tabular/") ? "" : line),
);
const { outputFiles } = await build({
  ...common,
  entryPoints: {
    index: "src/index.ts",
    node: "src/node/index.ts",
    envs: "src/catalog/index.ts",
    runtime: "src/runtime.ts",
  },
  stdin: { contents: plainBuiltIns, resolveDir: "src/catalog" },
  chunkNames: "chunks/[name]-[hash]",
  splitting: true,
  minifySyntax: true,
  format: "esm",
  write: false,
});
mkdirSync("dist/chunks", { recursive: true });
for (const { path, text } of outputFiles) {
  // No chunk has side effects, as package.json says, and bundlers warn of an import that is only for those.
  if (basename(path) !== "stdin.js") writeFileSync(path, text.replace(/^import "\.[^"]+";\n/gm, ""));
}
// Each program is one CommonJS file, which starts sooner than a graph of modules: start-up is much of a short run.
await build({
  ...common,
  entryPoints: {
    cli: "src/cli/main.ts",
    "watchdog-worker": "src/cli/watchdog-worker.ts",
    "env-worker": "src/node/workers/env-worker.ts",
    "job-worker": "src/node/workers/job-worker.ts",
    "learning-worker": "src/node/platform/learning-worker.ts",
  },
  format: "cjs",
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 160,
  // On Windows, Tinypool finds a CommonJS file's handler only if that is the whole of its exports.
  footer: { js: "module.exports = module.exports.default ?? {};" },
  outExtension: { ".js": ".cjs" },
  define: { PACKAGE_VERSION: JSON.stringify(version), "import.meta.url": "__filename" },
});
// The pages hold all that they need, so that any plain host can serve them.
const page = { bundle: true, minify: true, format: "esm", target: "es2025", lineLimit: 400 };
await build({
  ...page,
  outdir: "dist/playground",
  entryPoints: ["src/web/playground/main.tsx", "src/web/playground/worker.ts", "src/web/playground/index.html"],
  loader: { ".html": "copy" },
});
writeFileSync("dist/playground/session.json", "{}\n");
await build({
  ...page,
  outdir: "dist/report",
  banner: { js: "/* With Preact (Jason Miller) and uPlot (Leon Sorokin), both under the MIT licence. */" },
  entryPoints: ["src/web/report/main.tsx"],
});
const licences = ["zod", "preact", "uplot", "js-yaml"].map(
  (name) => `${name}\n\n${readFileSync(`node_modules/${name}/LICENSE`, "utf8")}`,
);
licences.push(`jsonc-parser\n\n${readFileSync("node_modules/jsonc-parser/LICENSE.md", "utf8")}`);
for (const name of ["stubborn-fs", "stubborn-utils"])
  licences.push(`${name}\n\n${readFileSync(`node_modules/${name}/license`, "utf8")}`);
// This package has its notices at the top of its files.
for (const file of ["binary-encoding.js", "varint.js"]) {
  const source = readFileSync(`node_modules/@bufbuild/protobuf/dist/esm/wire/${file}`, "utf8");
  licences.push(`@bufbuild/protobuf, ${file}\n\n${/^(\/\/.*\n)+/.exec(source)[0]}`);
}
writeFileSync("dist/playground/licences.txt", licences.join("\n\n"));

chmodSync("dist/cli.cjs", 0o755);
for (const part of ["host", "copy", "spaces"])
  copyFileSync(`src/node/gymnasium/gymnasium_${part}.py`, `dist/gymnasium_${part}.py`);
execSync("npx tsc", { stdio: "inherit" });
