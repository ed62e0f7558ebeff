// esbuild reads the nearest tsconfig.json, but not its `references`, where Vite's templates keep every setting.
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, posix, relative, resolve } from "node:path";
import { build, type OnResolveArgs, type Plugin, type PluginBuild, type ResolveResult } from "esbuild";

interface Project {
  readonly files?: string[];
  readonly include?: string[];
  readonly exclude?: string[];
  readonly references?: { path: string }[];
}

const NESTED = Symbol("a plugin's own call of resolve");

/** The file called `name` in the folder of `path`, or in the nearest folder above. */
export function findAbove(path: string, name: string): string | undefined {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return existsSync(join(folder, name)) ? join(folder, name) : findAbove(folder, name);
}

/** Compiles each file with the referenced project that includes it, if there is one. */
export const projectReferences: Plugin = {
  name: "project references",
  setup(bundler) {
    bundler.onResolve({ filter: /^[^./]/, namespace: "file" }, async (request) => {
      if (isNested(request) || !(await referencedProject(request.importer))) return undefined;
      const { path, external } = await resolveImport(bundler, request);
      // esbuild ignores the tsconfig.json of a path that a plugin resolves, so that file is also compiled separately.
      return path && !external ? { path, pluginData: { compileSeparately: true } } : undefined;
    });
    bundler.onLoad({ filter: /\.([cm]?ts|[jt]sx)$/, namespace: "file" }, async ({ path, pluginData }) => {
      const tsconfig = await referencedProject(path);
      if (!tsconfig && !pluginData?.compileSeparately) return undefined;
      const { absWorkingDir, target } = bundler.initialOptions;
      const { outputFiles } = await build({
        entryPoints: [path],
        outdir: dirname(path),
        absWorkingDir,
        tsconfig,
        target,
        sourcemap: "inline",
        write: false,
        logLevel: "silent",
      });
      // Only in TypeScript may a file re-export a name that was a type.
      return { contents: outputFiles[0].text, loader: "ts" };
    });
  },
};

/** Whether a request comes from `resolveImport`. Plugins must leave such requests to esbuild. */
export function isNested({ pluginData }: OnResolveArgs): boolean {
  return pluginData === NESTED;
}

/** Finds the file that an import names, by the `paths` of the importer's project. The path is empty if there is none. */
export async function resolveImport(bundler: PluginBuild, request: OnResolveArgs): Promise<ResolveResult> {
  const { path, kind, resolveDir, importer } = request;
  const options = { kind, resolveDir, pluginData: NESTED };
  const tsconfig = await referencedProject(importer);
  if (!tsconfig) return bundler.resolve(path, options);
  // A build has only one `tsconfig`, so an empty second build resolves the import.
  let result!: ResolveResult;
  const setup = (inner: PluginBuild): void =>
    inner.onStart(async () => {
      result = await inner.resolve(path, options);
    });
  await build({ ...bundler.initialOptions, stdin: undefined, tsconfig, plugins: [{ name: "resolve", setup }] });
  return result;
}

async function referencedProject(file: string): Promise<string | undefined> {
  const root = findAbove(file, "tsconfig.json");
  if (!root || !readFileSync(root, "utf8").includes('"references"')) return undefined;
  const { parse } = await import("jsonc-parser");
  const read = (config: string): Project => parse(readFileSync(config, "utf8")) ?? {};
  const includes = (config: string): boolean => {
    const { files, include = files ? [] : ["."], exclude = [] } = read(config);
    const name = relative(dirname(config), file).replaceAll("\\", "/");
    const matches = (patterns: string[]): boolean =>
      patterns
        .flatMap((pattern) => [posix.normalize(pattern), posix.join(pattern, "**")])
        .some((glob) => posix.matchesGlob(name, glob));
    return matches(files ?? []) || (matches(include) && !matches(exclude));
  };
  if (includes(root)) return undefined;
  return (read(root).references ?? [])
    .map(({ path }) => resolve(dirname(root), path, path.endsWith(".json") ? "" : "tsconfig.json"))
    .find((config) => existsSync(config) && includes(config));
}
