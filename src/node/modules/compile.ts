// Compiles users' files: for Node, for the playground and for fingerprints.
import { realpathSync } from "node:fs";
import { basename, dirname, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type BuildFailure, type BuildOptions, type BuildResult, build, type Plugin } from "esbuild";
import { EnvironmentError } from "../../base/errors.js";
import { awaitPackages, keepPackageImports, loadPackages } from "./packages.js";
import { projectReferences } from "./tsconfig.js";

/** A bundle of a file and its imports, except installed packages. It is plain data, so it can be sent to a worker. */
export interface CompiledModule {
  /** The real path of the file. */
  readonly path: string;
  /** A CommonJS script for `runModule`, with its source map. */
  readonly code: string;
  /** The absolute paths of the bundled files, linked packages included. */
  readonly inputs: string[];
}

/** A placeholder for each file's `import.meta`, which `locateSources` replaces. */
const META = "__policygradMeta";

/** Importing an image or another asset throws only when the import runs, so unused drawing code does no harm. */
const assets: Plugin = {
  name: "assets",
  setup(bundler) {
    bundler.onLoad({ filter: /\.\w+$/, namespace: "file" }, ({ path }) => {
      if (/\.([cm]?[jt]s|[jt]sx|json|txt)$/.test(path)) return undefined;
      const message = `${basename(path)} is not code or JSON, so it cannot be imported. Import only the game's rules, and read data with node:fs.`;
      return { contents: `module.exports = {}; throw new Error(${JSON.stringify(message)});` };
    });
  },
};

const FOR_NODE: BuildOptions = {
  platform: "node",
  // Without this, esbuild also takes a package's "module" export, which only a bundler can load.
  conditions: [],
  define: { "import.meta": META, __dirname: `${META}.dirname`, __filename: `${META}.filename` },
};

/** Bundles `entry`, a module's text whose imports are relative to the folder of `path`. Nothing is written to disk. */
export async function bundle(
  path: string,
  entry: (specifier: string) => string,
  { plugins = [], ...options }: BuildOptions,
): Promise<BuildResult<{ write: false; metafile: true }>> {
  const file = realpathSync(path);
  const folder = dirname(file);
  try {
    return await build({
      stdin: { contents: entry(JSON.stringify(`./${basename(file)}`)), resolveDir: folder },
      absWorkingDir: folder,
      outfile: "bundle.js",
      bundle: true,
      format: "esm",
      // Newer syntax, such as decorators, is compiled away.
      target: "es2025",
      logLevel: "silent",
      plugins: [...plugins, projectReferences],
      ...options,
      write: false,
      metafile: true,
    });
  } catch (error) {
    const [first] = (error as Partial<BuildFailure>).errors ?? [];
    if (!first) throw error;
    // When a plugin compiled the file separately, the real error is nested in the plugin's error.
    const { text, location } = (first.detail as Partial<BuildFailure> | undefined)?.errors?.[0] ?? first;
    const known = location && location.file !== "<stdin>";
    throw new EnvironmentError(known ? `${location.file}, line ${location.line}: ${text}` : text);
  }
}

/** Compiles the files as they are now: there is no cache. */
export async function compileModule(path: string): Promise<CompiledModule> {
  const file = realpathSync(path);
  const compile = (keepNames: boolean): ReturnType<typeof bundle> =>
    bundle(file, (specifier) => `import * as exported from ${specifier}; __host.exported = exported;`, {
      ...FOR_NODE,
      plugins: [loadPackages, assets],
      keepNames,
      sourcemap: "inline",
      sourcesContent: false,
      sourceRoot: `${pathToFileURL(dirname(file))}/`,
      // This reserves a line in the source map for the start of the wrapper function, which is added below.
      banner: { js: "//" },
    });
  let result = await compile(false);
  // Bundling renames some classes. `keepNames` slows every closure, so it is used only for code that reads names.
  if (result.outputFiles[0].text.includes("constructor.name")) result = await compile(true);

  const sources = Object.entries(result.metafile.inputs).filter(([name]) => !/^(\w{2,}:|<stdin>)/.test(name));
  const names = sources.map(([name]) => name);
  // A CommonJS file may rely on sloppy mode, and a bundle has one mode.
  const mode = sources.some(([, { format }]) => format === "cjs") ? "" : '"use strict";';
  const body = locateSources(awaitPackages(result.outputFiles[0].text), names);
  // Node keeps a source map only as long as its `module`, so the bundle's scope holds on to that.
  const start = `${mode} __host.module = module;`;
  return {
    path: file,
    code: `module.exports = async (__host) => { ${start} ${body}};`,
    inputs: names.map((name) => resolve(dirname(file), name)),
  };
}

/** Gives each file its own `import.meta` and `require`. esbuild starts each file's code with its name, in a comment. */
function locateSources(code: string, names: string[]): string {
  let index = -1;
  const pattern = new RegExp(`^// (.+)$|\\b${META}\\b|(?<!function |\\.)\\b__require(?=[(.])`, "gm");
  return code.replace(pattern, (found, comment: string | undefined) => {
    if (comment !== undefined && names.includes(comment)) index = names.indexOf(comment);
    if (comment !== undefined || index < 0) return found;
    const meta = `__host.meta[${index}]`;
    // The padding keeps the source map's columns right.
    return found === META ? meta.padEnd(META.length) : `${meta}.require`;
  });
}

/** The same bundle as text that does not depend on comments, spacing or where the files are. It is not for running. */
export async function minifiedSource(path: string): Promise<string> {
  const { outputFiles } = await bundle(path, (specifier) => `export * as exported from ${specifier};`, {
    ...FOR_NODE,
    plugins: [keepPackageImports, assets],
    minify: true,
    legalComments: "none",
  });
  return outputFiles[0].text;
}
