// Runs a compiled module from memory. Nothing is cached, so each run has its own state and can be garbage collected.
import { createRequire, Module } from "node:module";
import { dirname } from "node:path";
import { pathToFileURL } from "node:url";
import * as catalog from "../../catalog/index.js";
import type { CompiledModule } from "./compile.js";
import { importOwnPackage } from "./own-package.js";

let runs = 0;

export async function runModule({ path, code, inputs }: CompiledModule): Promise<Record<string, unknown>> {
  const [library, runtime] = await Promise.all([importOwnPackage(), import("../../runtime.js")]);
  // The compiled code receives this object as `__host`.
  const host = {
    library: { policygrad: library, "policygrad/envs": catalog, "policygrad/runtime": runtime },
    meta: inputs.map(importMetaOf),
    require: createRequire(path),
    urlOf: pathToFileURL,
    // The installed ES modules, by their paths.
    loaded: {},
    exported: {},
  };
  process.setSourceMapsEnabled(true);
  // Node finds a source map by the script's name, so each run gets a unique name. No such file exists.
  const name = `${path}.${++runs}.cjs`;
  // Unlike node:vm, this gives the script source maps and import() with no flag.
  const script = new Module(name) as Module & { _compile(code: string, name: string): void };
  script._compile(code, name);
  await script.exports(host);
  return host.exported;
}

function importMetaOf(filename: string): object {
  const url = pathToFileURL(filename).href;
  const require = createRequire(filename);
  const resolve = (specifier: string): string =>
    (/^(\.|\/|\w+:)/.test(specifier) ? new URL(specifier, url) : pathToFileURL(require.resolve(specifier))).href;
  return { url, filename, dirname: dirname(filename), env: process.env, resolve, require };
}
