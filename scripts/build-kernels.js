// Generates the kernels, and embeds each binary in a module so that bundlers need no set-up.
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const FOLDER = "src/kernels/built";
const GENERATOR = `${FOLDER}/generator.mjs`;

rmSync(FOLDER, { recursive: true, force: true });
mkdirSync(FOLDER);
await build({
  entryPoints: ["src/kernels/codegen/generate.ts"],
  outfile: GENERATOR,
  bundle: true,
  packages: "external",
  format: "esm",
});
const { generate } = await import(`../${GENERATOR}`);
for (const [name, text] of Object.entries(generate())) writeFileSync(`${FOLDER}/${name}.ts`, `${text}\n`);
rmSync(GENERATOR);
