// A run folder: `policy.safetensors`, the latest policy, and `run.json`, which says how it was trained.
import { existsSync, mkdirSync, readdirSync, renameSync, rmdirSync, rmSync, writeFileSync } from "node:fs";
import { join, relative, resolve, sep } from "node:path";
import { isRecord, messageOf, PolicygradError, UsageError } from "../base/errors.js";
import { toJson } from "../base/json.js";
import type { ResolvedOptions } from "../base/options.js";
import { readUserText } from "./files.js";
import { builtIns, type EnvSource, isGymnasium } from "./load-env.js";

export const POLICY_FILE = "policy.safetensors";
const RUN_FILE = "run.json";
const VERSION = 1;

export class RunFolder {
  private constructor(
    readonly path: string,
    private readonly made: boolean,
  ) {}

  /** Takes `wanted`, or else the first free `runs/NAME-N`. It never takes a folder that holds anything. */
  static claim(wanted: string | undefined, name: string, source: EnvSource, options: ResolvedOptions): RunFolder {
    for (let number = 1; ; number++) {
      const path = wanted ?? join("runs", `${name.replace(/[^\p{L}\p{N}_-]+/gu, "-").slice(0, 60)}-${number}`);
      // A relative path keeps working when the project is moved.
      const named = builtIns.has(source.env) || isGymnasium(source.env);
      const env = named ? source.env : `./${relative(path, source.env).replaceAll(sep, "/")}`;
      const python = source.python?.includes(sep) ? resolve(source.python) : source.python;
      const record = toJson({ version: VERSION, env, envOptions: source.envOptions, python, options }, 2);
      try {
        const made = mkdirSync(path, { recursive: true }) !== undefined;
        if (made || (wanted && readdirSync(path).length === 0)) {
          // "wx" fails if another process got here first.
          writeFileSync(join(path, RUN_FILE), `${record}\n`, { flag: "wx" });
          return new RunFolder(path, made);
        }
      } catch (error) {
        const taken = (error as NodeJS.ErrnoException).code === "EEXIST";
        if (!taken) throw new PolicygradError(`Could not make the run folder ${path}: ${messageOf(error)}`);
      }
      if (wanted)
        throw new UsageError(`${wanted} already exists, and a run never overwrites anything. Choose another --out.`);
    }
  }

  get policyPath(): string {
    return join(this.path, POLICY_FILE);
  }

  /** A rename is atomic, so a failure in mid-write leaves the last policy whole. */
  savePolicy(bytes: Uint8Array): void {
    const draft = `${this.policyPath}.partial`;
    try {
      writeFileSync(draft, bytes, { flush: true });
      renameSync(draft, this.policyPath);
    } catch (error) {
      rmSync(draft, { force: true });
      throw new PolicygradError(`Could not save ${this.policyPath}: ${messageOf(error)}`);
    }
  }

  /** Gives up a folder in which nothing was learned, so that the same command can be run again. */
  abandon(): void {
    rmSync(join(this.path, RUN_FILE), { force: true });
    if (this.made && readdirSync(this.path).length === 0) rmdirSync(this.path);
  }
}

/** The environment that the run in `folder` was trained on. */
export function readRunSource(folder: string): EnvSource | undefined {
  const path = join(folder, RUN_FILE);
  if (!existsSync(path)) return undefined;
  let record: unknown;
  try {
    record = JSON.parse(readUserText(path, "run record", 2 ** 24));
  } catch (error) {
    throw new PolicygradError(`${path} is damaged: ${messageOf(error)}`);
  }
  const { version, env, envOptions, python } = isRecord(record) ? record : ({} as Record<string, unknown>);
  if (Number(version) > VERSION) throw new PolicygradError(`${path} is from a newer policygrad. Upgrade to read it.`);
  if (typeof env !== "string" || !isRecord(envOptions))
    throw new PolicygradError(`${path} is damaged: it names no environment.`);
  return { env: env.startsWith("./") ? resolve(folder, env) : env, envOptions, python: python as string | undefined };
}
