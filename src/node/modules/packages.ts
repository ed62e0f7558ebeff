// What a bundle leaves for Node to load: installed packages, native addons, Node's own modules and policygrad.
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { pathToFileURL } from "node:url";
import type { OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { findAbove, isNested, resolveImport } from "./tsconfig.js";

const LIBRARY = /^policygrad(\/envs|\/runtime)?$/;
/** A linked package's real path is outside node_modules, so it is bundled like the user's other files. */
const INSTALLED = /[\\/]node_modules[\\/].*\.[cm]?js$|\.node$/;

/** Leaves these imports as they were written, so that the bundle has no path in it. */
export const keepPackageImports = packagePlugin(({ path }) => ({ path, external: true }));

/**
 * Replaces each of these imports with a small module that loads it. Unlike an import statement, that can be inside a
 * function, and it runs in its turn: after a file that sets up globals for the package, for example.
 */
export const loadPackages: Plugin = {
  name: "load packages",
  setup(bundler) {
    // Each module's path is a string literal. With a bare path, an ending such as .mjs would decide its format.
    const quote = JSON.stringify;
    const generate = (namespace: string, contents: (literal: string) => string): void => {
      bundler.onResolve({ filter: new RegExp(`^${namespace}:`) }, ({ path }) => ({
        namespace,
        path: path.slice(namespace.length + 1),
      }));
      bundler.onLoad({ filter: /./, namespace }, ({ path }) => ({ contents: contents(path) }));
    };
    generate("library", (name) => `module.exports = __host.library[${name}];`);
    generate("require", (path) => `module.exports = __host.require(${path});`);
    // An ES module takes three: to await it, to list its names at run time as only CommonJS can, and to export them.
    generate("await", (url) => `__host.imported[${url}] = await __import(${url});`);
    generate("exports", (url) => `module.exports = __host.imported[${url}];`);
    generate(
      "import",
      (url) =>
        `import ${quote(`await:${url}`)}; export * from ${quote(`exports:${url}`)}; export default __host.imported[${url}].default;`,
    );
    packagePlugin(async (request, file) => {
      if (LIBRARY.test(request.path)) return { namespace: "library", path: quote(request.path) };
      if (file && request.kind !== "require-call" && (await isEsModule(bundler, request, file)))
        return { namespace: "import", path: quote(pathToFileURL(file).href) };
      return { namespace: "require", path: quote(file ?? request.path) };
    }).setup(bundler);
  },
};

function packagePlugin(
  leave: (request: OnResolveArgs, file?: string) => OnResolveResult | Promise<OnResolveResult>,
): Plugin {
  return {
    name: "packages",
    setup(bundler) {
      bundler.onResolve({ filter: /^[^.]|\.node$/ }, async (request) => {
        if (isNested(request)) return undefined;
        if (LIBRARY.test(request.path) || isBuiltin(request.path)) return leave(request);
        const { path } = await resolveImport(bundler, request);
        if (INSTALLED.test(path)) return leave(request, path);
        // A missing package is an error only if the line that loads it is reached.
        return !path && request.kind !== "import-statement" ? { path: request.path, external: true } : undefined;
      });
    },
  };
}

async function isEsModule(bundler: PluginBuild, request: OnResolveArgs, file: string): Promise<boolean> {
  if (!file.endsWith(".js")) return file.endsWith(".mjs");
  const manifest = findAbove(file, "package.json");
  if (manifest && JSON.parse(readFileSync(manifest, "utf8")).type === "module") return true;
  // Some packages state no type, but have one file for `import` and another for `require`.
  return (await resolveImport(bundler, { ...request, kind: "require-call" })).path !== file;
}
