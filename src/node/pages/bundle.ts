import { basename, dirname, resolve } from "node:path";
import type { BuildFailure } from "esbuild";
import { messageOf } from "../../base/errors.js";
import { isModule } from "../env-source.js";
import { builtFile } from "../files.js";
import { isMazeFile, readMdpDescription } from "../mdp-file.js";

/** A user's environment as one module for a browser. If it cannot be bundled, the module throws the reason. */
export async function bundleEnv(path: string): Promise<string> {
  try {
    const { build } = await import("esbuild");
    const { outputFiles } = await build({
      stdin: { contents: entryOf(path), resolveDir: dirname(resolve(path)) },
      absWorkingDir: dirname(resolve(path)),
      bundle: true,
      format: "esm",
      // This also drops the paths of the user's folders.
      minify: true,
      keepNames: true,
      write: false,
      logLevel: "silent",
      alias: {
        policygrad: builtFile("index.js"),
        "policygrad/envs": builtFile("envs.js"),
        "policygrad/runtime": builtFile("runtime.js"),
      },
    });
    return outputFiles[0].text;
  } catch (error) {
    const [{ text = messageOf(error), location = null } = {}] = (error as Partial<BuildFailure>).errors ?? [];
    const place = location && location.file !== "<stdin>" ? `${location.file}, line ${location.line}: ` : "";
    const hint = /"node:/.test(text) ? " A browser has no Node modules: train it with policygrad train." : "";
    return `throw new Error(${JSON.stringify(`Could not load ${basename(path)} for the browser. ${place}${text}.${hint}`)});`;
  }
}

function entryOf(path: string): string {
  if (isModule(path)) return `export { default } from ${JSON.stringify(`./${basename(path)}`)};`;
  const fields = JSON.stringify(readMdpDescription(path));
  const [name, from] = isMazeFile(path) ? ["maze", "policygrad/envs"] : ["defineMdp", "policygrad"];
  return `import { ${name} } from "${from}"; export default (options) => ${name}({ ...${fields}, ...options });`;
}
