// The entry of the runtime that an exported module carries. The build bundles it into `built/standalone.ts`.
import { readPolicy } from "../policy/file.js";
import { Policy } from "../policy/policy.js";

export function open(base64: string): Policy {
  return Policy.from(readPolicy(Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0))));
}
