// The package as users get it: packed, and installed outside the checkout.
import { copyFileSync, cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { exportModule, train } from "policygrad";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { launch, noBrowser, serveFolder, visit } from "./support/browser.js";
import { ROOT, run } from "./support/command.js";
import { drift } from "./support/envs.js";
import { nursery } from "./support/games.js";

const cwd = mkdtempSync(join(tmpdir(), "policygrad-"));

beforeAll(async () => {
  writeFileSync(join(cwd, "package.json"), '{ "type": "module" }');
  copyFileSync(join(ROOT, "examples/reach.ts"), join(cwd, "reach.ts"));
  cpSync(join(ROOT, "examples/boxes"), join(cwd, "boxes"), { recursive: true });
  // Some versions of npm build again as they pack, whatever they are told, and other tests are using the build.
  const staged = join(cwd, "staged");
  const { scripts: _, ...manifest } = JSON.parse(readFileSync(join(ROOT, "package.json"), "utf8"));
  for (const name of manifest.files) cpSync(join(ROOT, name), join(staged, name), { recursive: true });
  writeFileSync(join(staged, "package.json"), JSON.stringify(manifest));
  const packed = await run("npm", ["pack", "--silent", "--pack-destination", cwd], { cwd: staged });
  rmSync(staged, { recursive: true });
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

test("a sweep needs nothing more, and a queue says what to install", async () => {
  writeFileSync(join(cwd, "sweep.yaml"), "env: ./reach.ts\noptions: { steps: 1000 }\nseeds: 2");
  expect(await run("npx", ["policygrad", "sweep", "sweep.yaml"], { cwd })).toMatchObject({ status: 0 });
  const queued = await run("npx", "policygrad worker cartpole --queue redis://127.0.0.1".split(" "), { cwd });
  expect(queued).toMatchObject({ status: 2, stderr: expect.stringContaining("npm install bullmq ioredis") });
});

test("types are inferred from the spaces", async () => {
  writeFileSync(
    join(cwd, "types.ts"),
    `import { defineEnv, discrete, train } from "policygrad";
    import boxes from "./boxes/env.js";
    import env from "./reach.js";
    const { policy } = await train({ env, learningRate: { from: 1e-3, to: 0 } });
    export const action: number = policy.act([0, 1]);
    // @ts-expect-error: an observation of a box is a list.
    policy.act(3);
    defineEnv({
      ...{ name: "world", observationSpace: discrete(2), actionSpace: discrete(2) },
      agents: 2,
      create: () => ({
        reset: () => [0, null],
        step: (actions) => ({ observation: actions, reward: actions.map((one) => one ?? 0), terminated: true }),
      }),
    });
    await train({ env: boxes, opponent: (_, { mask }) => mask?.indexOf(1) ?? 0 });
    defineEnv({
      ...{ name: "game", observationSpace: discrete(2), actionSpace: discrete(2) },
      players: 2,
      // @ts-expect-error: a game pays each player.
      create: () => ({ reset: () => 0, currentPlayer: () => 0, step: () => ({ observation: 0, reward: 1, terminated: true }) }),
    });
    // @ts-expect-error: no such option.
    await train({ env, gama: 0.9 });`,
  );
  const flags = "--noEmit --strict --module nodenext --target es2022 types.ts".split(" ");
  expect(await run(join(ROOT, "node_modules/.bin/tsc"), flags, { cwd })).toMatchObject({ stdout: "", status: 0 });
});

test.each(["bundler", "nodenext"])(
  "B18: with %s resolution, Node's functions have types, and an exported policy can be evaluated",
  async (resolution) => {
    const { policy } = await train({ env: drift({ continuous: true }), steps: 1 });
    writeFileSync(join(cwd, "exported.d.ts"), (await exportModule(policy)).declaration);
    writeFileSync(
      join(cwd, "resolved.ts"),
      `import { box, type EnvDefinition, evaluate, resume, sweep, train } from "policygrad";
      import { policy } from "./exported.js";
      import reach from "./reach.js";
      declare const env: EnvDefinition<ReturnType<typeof box>, ReturnType<typeof box>>;
      export const out: string = (await resume("run")).out;
      await sweep({ env: "cartpole", out });
      await evaluate({ env, policy, opponent: policy.spawn() });
      await evaluate({ env: "./env.ts", policy });
      await train({ env, opponent: policy });
      // @ts-expect-error: its actions are not those of this environment.
      await evaluate({ env: reach, policy });`,
    );
    const module = resolution === "bundler" ? "esnext" : resolution;
    const flags = `--noEmit --strict --module ${module} --moduleResolution ${resolution} --target es2022 resolved.ts`;
    const checked = await run(join(ROOT, "node_modules/.bin/tsc"), flags.split(" "), { cwd });
    expect(checked).toMatchObject({ stdout: "", status: 0 });
  },
);

test.each([
  ['export { box, defineEnv, dict, discrete } from "policygrad";', 8000],
  ['export { cartpole } from "policygrad/envs";', 12_000],
])("B19: a page pays only for what it imports: %s", async (contents, bytes) => {
  expect((await bundle(contents)).length).toBeLessThan(bytes);
});

test("the runtime bundles to under 20 kB, gzipped", async () => {
  expect(gzipSync(await bundle('export * from "policygrad/runtime";')).length).toBeLessThan(20_000);
});

describe.skipIf(noBrowser)("in Chromium", () => {
  async function open(url) {
    const browser = await launch();
    onTestFinished(() => browser.close());
    return visit(browser, url);
  }

  test("a Vite app with no configuration trains, gets Node's very bits on the portable backend, and runs an export", async () => {
    const options = { backend: "portable", steps: 20_000 };
    const { policy } = await train({ env: drift({ continuous: true }), ...options });
    const recurrent = (await train({ env: nursery, memory: 6, ...options })).policy;
    for (const name of ["envs.js", "games.js"]) cpSync(join(ROOT, "test/support", name), join(cwd, name));
    writeFileSync(join(cwd, "policy.js"), (await exportModule(policy)).code);
    writeFileSync(
      join(cwd, "index.html"),
      '<link rel="icon" href="data:,"><script type="module" src="./main.js"></script>',
    );
    writeFileSync(
      join(cwd, "main.js"),
      `import { train } from "policygrad";
      import { cartpole } from "policygrad/envs";
      import { loadPolicy } from "policygrad/runtime";
      import { drift } from "./envs.js";
      import { nursery } from "./games.js";
      import { policy as exported } from "./policy.js";
      const options = ${JSON.stringify(options)};
      const weights = async (request) => [...(await loadPolicy((await train(request)).policy.toBytes())).parameters];
      globalThis.outcome = train({ env: cartpole(), stopAt: 475 }).then(async ({ stoppedBy, backend }) => [
        stoppedBy,
        backend,
        await weights({ env: drift({ continuous: true }), ...options }),
        await weights({ env: nursery, memory: 6, ...options }),
        exported.act([1, 2], { greedy: true }),
      ]);`,
    );
    const built = await run(join(ROOT, "node_modules/.bin/vite"), ["build", "--base", "./"], { cwd });
    expect(built).toMatchObject({ status: 0, stderr: "" });
    const site = await serveFolder(join(cwd, "dist"));
    onTestFinished(site.close);
    const page = await open(site.url);
    const expected = [[...policy.parameters], [...recurrent.parameters], policy.act([1, 2], { greedy: true })];
    expect([await page.evaluate("outcome"), page.faults]).toEqual([["stopAt", "fma", ...expected], []]);
  });

  test("the commands of docs/games.md ship an opponent in a page", async () => {
    const guide = readFileSync(join(ROOT, "docs/games.md"), "utf8");
    for (const line of guide.match(/^npx [^#\n]*/gm)) {
      const outcome = await run("npx", line.trim().split(" ").slice(1), { cwd: join(cwd, "boxes") });
      expect(outcome).toMatchObject({ status: 0 });
    }
    const page = await open(pathToFileURL(join(cwd, "boxes/index.html")).href);
    const free = page.locator("button:enabled");
    while ((await free.count()) > 0) await free.first().click();
    expect([await page.locator("p").textContent(), page.faults]).toEqual([
      expect.stringMatching(/You lose|A draw/),
      [],
    ]);
  });
});
