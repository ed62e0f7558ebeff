// The writers load on first use, as few programs need them.
import { type Policy, requirePolicy } from "../policy/policy.js";
import type { PolicyData } from "../policy/spec.js";

/** The bytes of an ONNX model that takes raw observations, and gives greedy actions. */
export async function exportOnnx(policy: Policy): Promise<Uint8Array> {
  return (await import("./onnx.js")).writeOnnx(dataOf(policy));
}

/** The text of a module that exports a ready `policy` and needs no package, and of its type declaration. */
export async function exportModule(policy: Policy): Promise<{ code: string; declaration: string }> {
  return (await import("./module.js")).writeModule(dataOf(policy));
}

function dataOf(policy: Policy): PolicyData {
  requirePolicy("policy", policy);
  return policy.toData();
}
