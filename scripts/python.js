// Makes a Python environment from conda-forge, once, and gives the path of its interpreter.
// Usage: node scripts/python.js tests|peers
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const GYMNASIUM = "python=3.12 gymnasium box2d-py pygame mujoco-python imageio";
const PACKAGES = {
  tests: `${GYMNASIUM} safetensors tensorboard onnx onnxruntime`,
  peers: `${GYMNASIUM} pytorch-cpu stable-baselines3 jax`,
};

export function python(name) {
  const folder = join(homedir(), ".cache", "policygrad", name);
  const ready = join(folder, "ready");
  if (!existsSync(ready)) {
    const words = ["create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge"];
    execFileSync("micromamba", [...words, ...PACKAGES[name].split(" ")], { stdio: ["ignore", 2, 2] });
    writeFileSync(ready, "");
  }
  return join(folder, "bin", "python");
}

if (process.argv[1] === fileURLToPath(import.meta.url)) console.log(python(process.argv[2]));
