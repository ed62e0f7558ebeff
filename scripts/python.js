// Makes an environment from conda-forge, once, and gives the path of its program: Python, or the Valkey server.
// Usage: node scripts/python.js tests|peers|valkey
import { execFileSync } from "node:child_process";
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const GYMNASIUM = "python=3.12 gymnasium box2d-py pygame mujoco-python imageio";
const PACKAGES = {
  tests: `${GYMNASIUM} safetensors tensorboard onnx onnxruntime`,
  peers: `${GYMNASIUM} pytorch-cpu stable-baselines3 jax`,
  valkey: "valkey-server",
};

/** Gives the folder of the environment's programs. */
function install(name) {
  const folder = join(homedir(), ".cache", "policygrad", name);
  const ready = join(folder, "ready");
  if (!existsSync(ready)) {
    const words = ["create", "--yes", "--quiet", "--prefix", folder, "--channel", "conda-forge"];
    execFileSync("micromamba", [...words, ...PACKAGES[name].split(" ")], { stdio: ["ignore", 2, 2] });
    writeFileSync(ready, "");
  }
  return join(folder, "bin");
}

export const python = (name) => join(install(name), "python");

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const name = process.argv[2];
  console.log(name === "valkey" ? join(install(name), "valkey-server") : python(name));
}
