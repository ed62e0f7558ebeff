// Bundles each entry of the package, and writes the type declarations.
import { execSync } from "node:child_process";
import { chmodSync, copyFileSync, readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

const { version, dependencies } = JSON.parse(readFileSync("package.json", "utf8"));

rmSync("dist", { recursive: true, force: true });
await build({
  entryPoints: {
    index: "src/index.ts",
    node: "src/node/index.ts",
    envs: "src/catalog/index.ts",
    runtime: "src/runtime.ts",
    "learning-worker": "src/node/learning-worker.ts",
    cli: "src/cli/main.ts",
    "env-worker": "src/node/env-worker.ts",
  },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "neutral",
  target: "es2022",
  // Zod is not among these: the few parts that we use load far sooner in the bundle than its hundred files do.
  external: ["node:*", ...Object.keys(dependencies)],
  define: { PACKAGE_VERSION: JSON.stringify(version) },
});
chmodSync("dist/cli.js", 0o755);
copyFileSync("src/node/gymnasium_host.py", "dist/gymnasium_host.py");
copyFileSync("node_modules/zod/LICENSE", "dist/zod.LICENSE");
execSync("npx tsc", { stdio: "inherit" });
