// The command on processors that this machine may not be, emulated by QEMU.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { policygrad, ROOT, run, scratch } from "./support/command.js";

const LINE = "train cartpole --steps 512 --hidden 20 --threads 1 --eval-every none --json";
const hasQemu = process.arch === "x64" && spawnSync("qemu-x86_64", ["--version"]).status === 0;

function emulate(processor, folder, line) {
  const words = ["-cpu", processor, process.execPath, join(ROOT, "dist/cli.cjs"), ...line.split(" ")];
  return run("qemu-x86_64", words, { cwd: folder });
}

// CI installs QEMU, so there its absence is a failure.
describe.skipIf(!hasQemu && !process.env.CI)("under QEMU", () => {
  test("a processor with no AVX2 trains on WebAssembly, and refuses native with the cause", async () => {
    const folder = scratch();
    expect((await emulate("Nehalem", folder, LINE)).result().backend).toBe("fma");
    expect(await emulate("Nehalem", folder, `${LINE} --backend native`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("the processor lacks AVX2 or FMA"),
    });
  });

  test("a processor with AVX2 and no AVX-512 runs native, with the bits of fma", async () => {
    const folder = scratch();
    expect((await emulate("Haswell", folder, `${LINE} --out there`)).result().backend).toBe("native");
    await policygrad(folder, `${LINE} --backend fma --out here`);
    const [there, here] = ["there", "here"].map((run) => readFileSync(join(folder, run, "policy.safetensors")));
    expect(there).toEqual(here);
  });
});
