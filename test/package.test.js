// The package as users get it: packed, and installed outside the checkout.
import { copyFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ROOT, run } from "./support/command.js";

const cwd = mkdtempSync(join(tmpdir(), "policygrad-"));

beforeAll(async () => {
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  copyFileSync(join(ROOT, "examples/reach.ts"), join(cwd, "reach.ts"));
  // The build is done, and other tests are using it.
  const packed = await run("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", cwd], { cwd: ROOT });
  const tarball = `./${packed.stdout.trim().split("\n").at(-1)}`;
  const installed = await run("npm", ["install", "--ignore-scripts", "--prefer-offline", "--no-audit", tarball], {
    cwd,
  });
  expect(installed).toMatchObject({ status: 0 });
});
afterAll(() => rmSync(cwd, { recursive: true }));

const bundle = async (contents) => {
  const settings = { bundle: true, minify: true, format: "esm", platform: "browser", write: false };
  return (await build({ stdin: { contents, resolveDir: cwd }, ...settings })).outputFiles[0].contents;
};

test("the command trains, and the runtime plays what it wrote", async () => {
  expect((await run("npx", "policygrad train ./reach.ts --steps 30000 --out run".split(" "), { cwd })).status).toBe(0);
  const game = `import { readFileSync } from "node:fs";
    import { loadPolicy } from "policygrad/runtime";
    const policy = await loadPolicy(readFileSync("run/policy.safetensors"));
    console.log(policy.act([0, -5], { greedy: true }), policy.act([0, 5], { greedy: true }));`;
  expect((await run("node", ["--input-type=module", "-e", game], { cwd })).stdout).toBe("0 2\n");
});

test("types are inferred from the spaces", async () => {
  writeFileSync(
    join(cwd, "types.ts"),
    `import { train } from "policygrad";
    import env from "./reach.js";
    const { policy } = await train({ env, learningRate: { from: 1e-3, to: 0 } });
    export const action: number = policy.act([0, 1]);
    // @ts-expect-error: an observation of a box is a list.
    policy.act(3);
    // @ts-expect-error: no such option.
    await train({ env, gama: 0.9 });`,
  );
  const flags = "--noEmit --strict --module nodenext --target es2022 types.ts".split(" ");
  expect(await run(join(ROOT, "node_modules/.bin/tsc"), flags, { cwd })).toMatchObject({ stdout: "", status: 0 });
});

test("the runtime bundles to under 12 kB, gzipped", async () => {
  expect(gzipSync(await bundle('export * from "policygrad/runtime";')).length).toBeLessThan(12_000);
});

test("the library bundles for a browser, with nothing from Node", async () => {
  const code = await bundle('export * from "policygrad"; export * from "policygrad/envs";');
  expect(new TextDecoder().decode(code)).not.toContain('"node:');
});
