// Plugins for the imports that are not bundled: installed packages, native addons, Node's modules and policygrad.
import { readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import type { OnResolveArgs, OnResolveResult, Plugin, PluginBuild } from "esbuild";
import { findAbove, isNested, resolveImport } from "./tsconfig.js";

const LIBRARY = /^policygrad(\/envs|\/runtime)?$/;
/** A linked package's real path is outside node_modules, so it is bundled like the user's other files. */
const INSTALLED = /[\\/]node_modules[\\/].*\.[cm]?js$|\.node$/;

/** Leaves package imports as they were written, so that the bundle contains no absolute path. */
export const keepPackageImports = packagePlugin(({ path }) => ({ path, external: true }));

/**
 * Replaces each package import with a small module that loads the package. Unlike an import statement, that module can
 * be inside a function, and it runs in source order: after a file that sets up globals for the package, for example.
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
    // Three stubs load an ES module, list its exports at run time (as only CommonJS can), and re-export them.
    generate("load", (path) => `__host.loaded[${path}] = __host.require(${path});`);
    generate("names", (path) => `module.exports = __host.loaded[${path}];`);
    generate(
      "import",
      (path) =>
        `import ${quote(`load:${path}`)}; export * from ${quote(`names:${path}`)}; export default __host.loaded[${path}].default;`,
    );
    packagePlugin(async (request, file) => {
      if (LIBRARY.test(request.path)) return { namespace: "library", path: quote(request.path) };
      if (file && request.kind !== "require-call" && (await isEsModule(bundler, request, file)))
        return { namespace: "import", path: quote(file) };
      return { namespace: "require", path: quote(file ?? request.path) };
    }).setup(bundler);
  },
};

/**
 * Loads ES modules with `import`, since `require` refuses one with a top-level await. Only the bundle's top level can
 * wait: code that is indented belongs to a file that is loaded on demand, perhaps by `require`.
 */
export function awaitPackages(code: string): string {
  return code.replace(/^(__host\.loaded\[(".*")\]) = .*$/gm, "$1 = await import(__host.urlOf($2));");
}

function packagePlugin(
  resolvePackage: (request: OnResolveArgs, file?: string) => OnResolveResult | Promise<OnResolveResult>,
): Plugin {
  return {
    name: "packages",
    setup(bundler) {
      bundler.onResolve({ filter: /^[^.]|\.node$/ }, async (request) => {
        if (isNested(request)) return undefined;
        if (LIBRARY.test(request.path) || isBuiltin(request.path)) return resolvePackage(request);
        const { path, external } = await resolveImport(bundler, request);
        if (external) return { errors: [{ text: `Could not import ${path}, which is not a file or a package` }] };
        if (INSTALLED.test(path)) return resolvePackage(request, path);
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
