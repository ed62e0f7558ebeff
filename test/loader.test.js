// Loading a user's files. Each program runs in a folder where policygrad is not installed.
import { cpSync, mkdirSync, readdirSync, realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { compileModule, minifiedSource } from "../src/node/modules/compile.js";
import { bundleEnv } from "../src/node/pages/bundle.js";
import { policygrad, ROOT, run, scratch } from "./support/command.js";

/** An environment whose episodes are one step, which pays `reward`. */
const fields = (reward) => `{ name: "e", observationSpace: discrete(1), actionSpace: discrete(2),
  create: () => ({ reset: () => 0, step: () => ({ observation: 0, reward: ${reward}, terminated: true }) }) }`;
const paying = (reward, start = "") =>
  `import { discrete } from "policygrad";\n${start}\nexport default ${fields(reward)};`;

/** What `program` prints as JSON. It can use `score(env, workers)`. */
async function outputOf(cwd, program, env) {
  const text = `import { evaluate, loadEnv } from "${pathToFileURL(join(ROOT, "dist/node.js"))}";
    import { writeFileSync } from "node:fs";
    const score = async (env, workers) => (await evaluate({ env, policy: "random", episodes: 1, workers })).meanReturn;
    const print = (...values) => console.log(JSON.stringify(values));
    ${program}`;
  const outcome = await run(process.execPath, ["--input-type=module", "-e", text], { cwd, env });
  expect(outcome).toMatchObject({ status: 0, stderr: "" });
  return outcome.result();
}

/** The reward on the main thread, and on a worker. */
const rewards = (folder, file = "./env.ts") =>
  outputOf(folder, `print(await score("${file}", 0), await score("${file}", 1));`);

async function rewardInPlayground(path) {
  const { default: env } = await import(`data:text/javascript;base64,${btoa(await bundleEnv(path))}`);
  return env.create().step().reward;
}

function link(folder, target, name) {
  mkdirSync(join(folder, name, ".."), { recursive: true });
  symlinkSync(join(folder, target), join(folder, name), "junction");
}

// With a target before ES2022, `y` is set after `w`, and is 6. From ES2022 it is set first, and is NaN.
const FIELD_ORDER = "class A { y = this.w * 2; constructor(public w: number) {} }";

test("B1: class fields, decorators and accessors follow the tsconfig, in Node and in the playground", async () => {
  const folder = scratch({
    "tsconfig.json": '{ "compilerOptions": { "target": "ES2020" } }',
    "env.ts": paying(
      "new A(3).y + new B().tens() + new B().hundreds",
      `${FIELD_ORDER}
      const doubled = (method: () => number, _: ClassMethodDecoratorContext) => () => 2 * method();
      class B { accessor hundreds = 100; @doubled tens() { return 10; } }`,
    ),
  });
  expect([...(await rewards(folder)), await rewardInPlayground(join(folder, "env.ts"))]).toEqual([126, 126, 126]);
});

test("B2: each file has the paths and settings of its own project, also one that is only referenced", async () => {
  const folder = scratch({
    "app/tsconfig.json": `{ "files": [], // As Vite writes it.
      "references": [{ "path": "./tsconfig.node.json" }, { "path": "./tsconfig.app.json" }] }`,
    "app/tsconfig.node.json": '{ "compilerOptions": { "paths": { "@/*": ["./no/*"] } }, "include": ["vite.config.*"] }',
    "app/base.json": '{ "compilerOptions": { "target": "ES2020" } }',
    "app/tsconfig.app.json":
      '{ "extends": "./base.json", "compilerOptions": { "paths": { "@/*": ["./src/*"] } }, "include": ["src"] }',
    "app/src/env.ts": paying("six + tens", 'import { six } from "@/game/six"; import { tens } from "rules";'),
    "app/src/game/six.ts": `${FIELD_ORDER} export const six = new A(3).y;`,
    "rules/package.json": '{ "name": "rules", "exports": "./index.ts" }',
    "rules/tsconfig.json": '{ "compilerOptions": { "target": "ES2020", "paths": { "@/*": ["./lib/*"] } } }',
    "rules/index.ts": `import { ten } from "@/ten"; ${FIELD_ORDER} export const tens = new A(ten).y;`,
    "rules/lib/ten.ts": "export const ten: number = 10;",
  });
  link(folder, "rules", "app/node_modules/rules");
  const path = join(folder, "app/src/env.ts");
  expect([...(await rewards(folder, "./app/src/env.ts")), await rewardInPlayground(path)]).toEqual([26, 26, 26]);
  expect((await compileModule(path)).inputs.sort()).toEqual(
    ["app/src/env.ts", "app/src/game/six.ts", "rules/index.ts", "rules/lib/ten.ts"].map((name) =>
      join(realpathSync(folder), name),
    ),
  );
});

test.each(["ts", "mjs", "cjs", "json"])(
  "B3: an edit to a .%s file is seen by the next load, never by workers alone, and leaves no temporary file",
  async (extension) => {
    const start = { cjs: "module.exports = ", json: "" }[extension] ?? "export default ";
    const folder = scratch({
      "env.mjs": paying("pay", `import pay from "./pay.${extension}";`),
      [`pay.${extension}`]: `${start}1`,
    });
    const temporary = scratch();
    const program = `const before = await loadEnv("./env.mjs");
      writeFileSync("pay.${extension}", "${start}777");
      const after = await loadEnv("./env.mjs");
      print(await score(before, 0), await score(before, 1), await score(after, 0), await score(after, 1));`;
    expect(await outputOf(folder, program, { TMPDIR: temporary, TEMP: temporary })).toEqual([1, 1, 777, 777]);
    expect(readdirSync(temporary)).toEqual([]);
  },
);

test("each file finds data beside itself, and may await at its top level", async () => {
  const folder = scratch({
    "env.ts": paying("a + b + c", 'import { a } from "./a/a.js"; import b from "./b/b.cjs"; import c from "./c/c";'),
    "a/a.ts": `#!/usr/bin/env node
      import { readFile } from "node:fs/promises";
      const read = async (path: string | URL) => Number(await readFile(path, "utf8"));
      export const a = (await read(new URL("data", import.meta.url))) + (await read(import.meta.dirname + "/data"));`,
    "a/data": "1",
    "b/b.cjs": `const { readFileSync } = require("fs");
      const name = "./data.json";
      sloppy = require(name) + Number(readFileSync(__dirname + "/data.json")) + Number(readFileSync(require.resolve(name)));
      module.exports = sloppy;`,
    "b/data.json": "10",
    "c/c.ts": `import { createRequire } from "node:module";
      const require = createRequire(import.meta.url);
      export default require("./data.json") + (__filename.endsWith("c.ts") ? 100 : 0);`,
    "c/data.json": "300",
  });
  expect(await rewards(folder)).toEqual([432, 432]);
});

test.each([
  ["env.cjs", `const { discrete } = require("policygrad"); module.exports = ${fields(5)};`],
  ["env.js", `const { discrete } = require("policygrad"); module.exports = () => (${fields(5)});`],
  ["env.cts", `import { discrete } from "policygrad"; export = ${fields(5)};`],
])("a CommonJS file is an environment: %s", async (name, text) => {
  expect(await rewards(scratch({ [name]: text }), `./${name}`)).toEqual([5, 5]);
});

test("packages load from the user's node_modules, in the order of their imports", async () => {
  const folder = scratch({
    "env.mts": paying(
      "one + ten + hundred + dual + koffi.sizeof('int32') * 1e4 * library",
      `import "./globals.js";
      import { one } from "common";
      import ten, { hundred } from "modern";
      import { dual } from "dual";
      import koffi from "koffi";
      import { cartpole } from "policygrad/envs";
      import { loadPolicy } from "policygrad/runtime";
      const library = Number(cartpole().name === "cartpole" && typeof loadPolicy === "function");
      export const draw = async () => [await import("not-installed"), await import("./draw.js")];`,
    ),
    "globals.js": "globalThis.unit = 1;",
    "draw.js": 'import sprite from "./sprite.png"; import "./style.css"; console.log(sprite);',
    "sprite.png": "",
    "style.css": "",
    // Node alone cannot find this package's named exports.
    "node_modules/common/index.js": "Object.assign(module.exports, { one: unit });",
    "node_modules/modern/package.json": '{ "type": "module", "exports": { "import": "./index.js" } }',
    "node_modules/modern/index.js": "export default await (10 * unit); export const hundred = 100;",
    "node_modules/dual/package.json": '{ "exports": { "import": "./import.mjs", "require": "./require.js" } }',
    "node_modules/dual/import.mjs": "export const dual = 1000;",
    "node_modules/dual/require.js": "exports.dual = 2000;",
  });
  symlinkSync(join(ROOT, "node_modules/koffi"), join(folder, "node_modules/koffi"), "junction");
  expect(await rewards(folder, "./env.mts")).toEqual([41_111, 41_111]);
});

test("a file that is loaded on demand can import an ES module package", async () => {
  const folder = scratch({
    "env.ts": paying("required + a", 'import required from "./old.cjs"; const { a } = await import("./a");'),
    "old.cjs": 'module.exports = require("./twice.ts").twice;',
    "twice.ts": 'import { one } from "modern"; export const twice = 2 * one;',
    "a.ts":
      'import { one } from "modern"; import { b } from "./b"; export const a = b() * one; export function ten() { return 10; }',
    "b.ts": 'import { ten } from "./a"; export const b = () => ten();',
    "node_modules/modern/package.json": '{ "type": "module" }',
    "node_modules/modern/index.js": "export const one = 1;",
  });
  expect(await rewards(folder)).toEqual([12, 12]);
});

test("a class keeps its name when another file has one of the same", async () => {
  const folder = scratch({
    "env.ts": paying(
      "[a, new Ship()].filter((one) => one.constructor.name === 'Ship').length",
      'import a from "./a"; class Ship {}',
    ),
    "a.ts": "class Ship {} export default new Ship();",
  });
  expect(await rewards(folder)).toEqual([2, 2]);
});

const SOLUTION = {
  "tsconfig.json": '{ "files": [], "references": [{ "path": "./tsconfig.app.json" }] }',
  "tsconfig.app.json": "{}",
};

test.each([
  ["on the main thread", 0, {}],
  ["on a worker, in a referenced project", 1, SOLUTION],
])("a stack names the source's line and column %s", async (_, workers, files) => {
  const folder = scratch({
    ...files,
    "my game/env.ts": paying("fail()", 'import { fail } from "./rules";'),
    "my game/rules.ts": 'type Unused = 1;\n\nexport function fail(): number {\n  throw new Error("boom");\n}',
  });
  const { stderr } = await policygrad(folder, ["train", "my game/env.ts", "--workers", `${workers}`]);
  expect(stderr).toContain(`${join(realpathSync(folder), "my game/rules.ts")}:4:9`);
});

test.each([
  ['import "./broken";', {}, "broken.ts, line 2: Unexpected"],
  ['import "./broken";', SOLUTION, "broken.ts, line 2: Unexpected"],
  ['import "absent";', {}, 'env.ts, line 2: Could not resolve "absent"'],
  ['import "https://example.invalid/a.js";', {}, "env.ts, line 2: Could not import https:"],
  ['import "./sprite.png";', {}, "sprite.png is not code or JSON"],
])("a file that has %s is refused with the cause", async (line, files, message) => {
  const folder = scratch({ ...files, "env.ts": paying(1, line), "broken.ts": "\nlet a = ;", "sprite.png": "" });
  expect(await policygrad(folder, "check env.ts")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining(`Could not load env.ts: ${message}`),
  });
});

test("the minified source changes with the code, and not with comments or the folder", async () => {
  const files = (rules) => ({
    "env.ts": paying("pay", 'import pay from "./rules.cjs"; import "package"; console.log(import.meta.url);'),
    "rules.cjs": rules,
    "node_modules/package/index.js": "",
  });
  const first = scratch(files("module.exports = __dirname && 1;"));
  const moved = scratch();
  cpSync(scratch(files("/*! Pays. */ module.exports =\n  __dirname && 1;")), join(moved, "deeper"), {
    recursive: true,
  });
  const edited = scratch(files("module.exports = __dirname && 2;"));
  const text = await minifiedSource(join(first, "env.ts"));
  expect(await minifiedSource(join(moved, "deeper/env.ts"))).toBe(text);
  expect(await minifiedSource(join(edited, "env.ts"))).not.toBe(text);
});
