// Bundles the runtime as text, for an exported module to carry: a core, and each optional layer apart.
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { build } from "esbuild";

const OPTIONAL = "src/network/optional-layers.ts";

async function bundle(settings) {
  const { outputFiles } = await build({ bundle: true, minify: true, target: "es2020", write: false, ...settings });
  return outputFiles[0].text;
}

export async function buildStandalone() {
  const lines = [...readFileSync(OPTIONAL, "utf8").matchAll(/^export \{(.+)\} from "(.+)";$/gm)];
  const layers = {};
  for (const [contents, , path] of lines) {
    const text = await bundle({ stdin: { contents, resolveDir: "src/network" }, globalName: "layer" });
    layers[basename(path, ".js")] = `(() => { ${text} return layer; })()`;
  }
  // The core takes them from a variable, which the exported module defines.
  const contents = `export const { ${lines.map(([, names]) => names)} } = layers;`;
  const setup = ({ onLoad }) => onLoad({ filter: /optional-layers\.ts$/ }, () => ({ contents }));
  const core = await bundle({
    entryPoints: ["src/export/standalone.ts"],
    globalName: "runtime",
    plugins: [{ name: "layers", setup }],
  });
  mkdirSync("src/export/built", { recursive: true });
  writeFileSync(
    "src/export/built/standalone.ts",
    `export const standalone: string = ${JSON.stringify(core)};\nexport const optionalLayers = ${JSON.stringify(layers)};\n`,
  );
}
