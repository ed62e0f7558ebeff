import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { kebabCase } from "../src/base/format.js";
import { describeDefault } from "../src/cli/flags.js";
import { optionGroups } from "../src/options/table.js";
import { policygrad, ROOT, run, scratch } from "./support/command.js";

// After a change to the table of options, `npx vitest run test/docs.test.js --update` rewrites the tables.
test("the options reference is that of the table", async () => {
  const page = join(ROOT, "docs/options.md");
  const tables = Object.entries(optionGroups).map(([group, entries]) => {
    const rows = Object.entries(entries).map(([name, { type, help }]) => {
      const flag = type.placeholder
        ? `--${kebabCase(name)} ${type.placeholder.replaceAll("|", "\\|")}`
        : `--[no-]${kebabCase(name)}`;
      return `| \`${name}\` | \`${flag}\` | ${describeDefault(name)} | ${help} |\n`;
    });
    return `### ${group}\n\n| Option | Flag | Default | Meaning |\n| --- | --- | --- | --- |\n${rows.join("")}`;
  });
  const [prose] = readFileSync(page, "utf8").split("## Reference\n");
  await expect(`${prose}## Reference\n\n${tables.join("\n")}`).toMatchFileSnapshot(page);
});

const PAGES = [
  "README.md",
  "CONTRIBUTING.md",
  ...readdirSync(join(ROOT, "docs"))
    .filter((name) => name.endsWith(".md"))
    .map((name) => `docs/${name}`),
];
const read = (page) => readFileSync(join(ROOT, page), "utf8");
const blocksOf = (page, language) =>
  [...read(page).matchAll(/^```(\w*)\n(.*?)^```/gms)].flatMap(([, kind, code]) => (kind === language ? [code] : []));

test("every link leads to a file, and to a heading that it has", () => {
  const anchorOf = (heading) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} -]/gu, "")
      .trim()
      .replaceAll(" ", "-");
  for (const page of PAGES) {
    for (const [, path, anchor] of read(page).matchAll(/\]\((?!http)([^)#]*)#?([^)]*)\)/g)) {
      const text = read(path ? join(page, "..", path) : page);
      if (anchor) expect(text.match(/^#+ .*/gm).map(anchorOf), `${page}: ${path}`).toContain(anchor);
    }
  }
});

/** The names that samples use without making them. */
const GIVEN = `
  import * as library from "policygrad";
  import * as envs from "policygrad/envs";
  import * as rules from "./rules.js";
  declare global {
    ${"box createAgent defineEnv discrete evaluate resume train wholeReturn".replace(/(\w+)/g, "const $1: typeof library.$1;")}
    const maze: typeof envs.maze, Game: typeof rules.Game, LINES: number;
    const env: library.EnvDefinition<library.Box, library.Discrete>, policy: library.Policy;
    const game: rules.Game & { update(jump: boolean): void }, observe: (game: unknown) => number[];
    const observation: number[], frame: number, position: number, onReport: () => void, signal: AbortSignal;
    let action: unknown;
  }`;

test("every sample of code passes the type checker", async () => {
  const samples = PAGES.flatMap((page) =>
    blocksOf(page, "ts").map((code, index) => [`${page.replace("/", "-")}-${index}.ts`, `${code}\nexport {};`]),
  );
  const compilerOptions = {
    ...{ strict: true, noEmit: true, module: "nodenext", target: "es2022" },
    paths: {
      policygrad: [join(ROOT, "dist/types/node/index.d.ts")],
      "policygrad/envs": [join(ROOT, "dist/types/catalog/index.d.ts")],
      "policygrad/runtime": [join(ROOT, "dist/types/runtime.d.ts")],
    },
  };
  const folder = scratch({
    ...Object.fromEntries(samples),
    "given.ts": GIVEN,
    "rules.ts": read("examples/boxes/rules.ts"),
    "policy.ts": 'export declare const policy: import("policygrad").Policy;',
    "package.json": '{ "type": "module" }',
    "tsconfig.json": JSON.stringify({ compilerOptions }),
  });
  expect(samples.length).toBeGreaterThan(15);
  expect(await run(join(ROOT, "node_modules/.bin/tsc"), [], { cwd: folder })).toMatchObject({ stdout: "", status: 0 });
});

// `package.test.js` runs the commands of the guide to games.
test("every sample command runs, or has flags that exist where it needs Python or a queue", async () => {
  const [reach] = blocksOf("README.md", "ts");
  const folder = scratch({ "reach.ts": reach, "my-env.ts": reach, "harder.ts": reach });
  for (const [name, page] of [
    ["options.yaml", "options"],
    ["rates.yaml", "sweeps"],
    ["mdp.yaml", "exact"],
  ])
    writeFileSync(join(folder, name), blocksOf(`docs/${page}.md`, "yaml")[0]);
  const lines = PAGES.filter((page) => page !== "docs/games.md").flatMap(
    (page) =>
      blocksOf(page, "sh")
        .join("")
        .match(/(?<=^(npx )?policygrad )[^#\n]*/gm) ?? [],
  );
  for (const line of ["solve mdp.yaml", ...lines]) {
    const words = line
      .trim()
      .split(" ")
      .flatMap((word) => (word === "runs/*" ? readdirSync(join(folder, "runs")).map((name) => `runs/${name}`) : word));
    if (/gym:|--queue/.test(line)) {
      const { stdout } = await policygrad(folder, [words[0], "--help"]);
      for (const flag of line.match(/--[\w-]+/g) ?? []) expect(stdout).toContain(flag);
    } else {
      const onOutput = (child) => words[0] === "play" && !child.killed && child.kill("SIGINT");
      expect(await policygrad(folder, words, { onOutput }), line).toMatchObject({ status: 0 });
    }
  }
});
