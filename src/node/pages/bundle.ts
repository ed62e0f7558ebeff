import { basename } from "node:path";
import { messageOf } from "../../base/errors.js";
import { isModule } from "../envs/env-source.js";
import { isMazeFile, readMdpDescription } from "../envs/mdp-file.js";
import { builtFile } from "../files/built-file.js";

/** A user's environment as one module for a browser. If it cannot be bundled, the module throws the reason. */
export async function bundleEnv(path: string): Promise<string> {
  try {
    const { bundle } = await import("../modules/compile.js");
    const { outputFiles } = await bundle(path, (specifier) => entryOf(path, specifier), {
      // Minifying also removes the paths of the user's folders.
      minify: true,
      keepNames: true,
      alias: {
        policygrad: builtFile("index.js"),
        "policygrad/envs": builtFile("envs.js"),
        "policygrad/runtime": builtFile("runtime.js"),
      },
    });
    return outputFiles[0].text;
  } catch (error) {
    const text = messageOf(error);
    const hint = /"node:/.test(text) ? " A browser has no Node modules: train it with policygrad train." : "";
    return `throw new Error(${JSON.stringify(`Could not load ${basename(path)} for the browser. ${text}.${hint}`)});`;
  }
}

function entryOf(path: string, specifier: string): string {
  if (isModule(path)) return `export { default } from ${specifier};`;
  const fields = JSON.stringify(readMdpDescription(path));
  const [name, from] = isMazeFile(path) ? ["maze", "policygrad/envs"] : ["defineMdp", "policygrad"];
  return `import { ${name} } from "${from}"; export default (options) => ${name}({ ...${fields}, ...options });`;
}
