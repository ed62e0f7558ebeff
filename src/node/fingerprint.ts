import { createHash } from "node:crypto";
import { dirname, resolve } from "node:path";
import { builtIns } from "../catalog/names.js";
import { type EnvSource, isGymnasium, isModule } from "./env-source.js";
import { readMdpDescription } from "./mdp-file.js";

export function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("hex").slice(0, 12);
}

/**
 * Tells one version of an environment from another: by its code and that of the files that it imports, wherever they
 * lie and whatever their comments and spacing. It cannot see into packages, Python, or data that is read as it runs.
 */
export async function fingerprintOf({ env }: EnvSource): Promise<string> {
  if (builtIns.has(env) || isGymnasium(env)) return digest(env);
  if (!isModule(env)) return digest({ ...readMdpDescription(env), name: undefined });
  const { build } = await import("esbuild");
  const { outputFiles } = await build({
    entryPoints: [resolve(env)],
    absWorkingDir: dirname(resolve(env)),
    bundle: true,
    minify: true,
    legalComments: "none",
    platform: "node",
    format: "esm",
    packages: "external",
    external: ["*.node"],
    write: false,
    logLevel: "silent",
  });
  return digest(outputFiles[0].text);
}
