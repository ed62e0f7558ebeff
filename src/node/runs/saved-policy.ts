import { statSync } from "node:fs";
import { join } from "node:path";
import { builtIns } from "../../catalog/names.js";
import { readPolicy } from "../../policy/file.js";
import { Policy } from "../../policy/policy.js";
import type { EnvSource } from "../envs/env-source.js";
import { Files, readStored } from "./folder.js";
import { readRunRecord } from "./record.js";

/** Opens a run folder or a policy file. A bare file can name a built-in as its environment, but never code to run. */
export function openSavedPolicy(path: string): { policy: Policy; source: EnvSource | undefined } {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const file = isFolder ? join(path, Files.policy) : path;
  const policy = Policy.from(readStored(file, isFolder ? "policy file" : "run folder or policy file", readPolicy));
  const { name, builtIn, options = {} } = policy.spec.environment;
  const labelled = builtIn && builtIns.has(name) ? { env: name, envOptions: options } : undefined;
  return { policy, source: (isFolder ? readRunRecord(path)?.source : undefined) ?? labelled };
}
