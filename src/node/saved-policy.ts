import { statSync } from "node:fs";
import { join } from "node:path";
import { PolicygradError } from "../base/errors.js";
import { loadPolicy, type Policy } from "../policy/policy.js";
import { readUserFile } from "./files.js";
import { builtIns, type EnvSource } from "./load-env.js";
import { POLICY_FILE, readRunSource } from "./run-folder.js";

const SIZE_LIMIT = 2 ** 30;

/** Opens a run folder or a policy file. A bare file can name a built-in as its environment, but never code to run. */
export async function openSavedPolicy(path: string): Promise<{ policy: Policy; source: EnvSource | undefined }> {
  const isFolder = statSync(path, { throwIfNoEntry: false })?.isDirectory();
  const file = isFolder ? join(path, POLICY_FILE) : path;
  const policy = await loadPolicy(
    readUserFile(file, isFolder ? "policy file" : "run folder or policy file", SIZE_LIMIT),
  ).catch((error) => {
    throw error instanceof PolicygradError ? new PolicygradError(`${file}: ${error.message}`) : error;
  });
  const { name, builtIn, options = {} } = policy.spec.environment;
  const labelled = builtIn && builtIns.has(name) ? { env: name, envOptions: options } : undefined;
  return { policy, source: (isFolder ? readRunSource(path) : undefined) ?? labelled };
}
