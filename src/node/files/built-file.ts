import { createRequire } from "node:module";
import { join } from "node:path";

/** The path of one of this package's built files. */
export function builtFile(name: string): string {
  return join(createRequire(import.meta.url).resolve("policygrad/package.json"), "../dist", name);
}
