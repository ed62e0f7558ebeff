import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { kebabCase } from "../src/base/format.js";
import { describeDefault } from "../src/cli/flags.js";
import { optionGroups } from "../src/training/schema.js";
import { ROOT } from "./support/command.js";

// After a change to the schema, `npx vitest run test/docs.test.js --update` rewrites the tables.
test("the options reference is that of the schema", async () => {
  const page = join(ROOT, "docs/options.md");
  const tables = Object.entries(optionGroups).map(([group, entries]) => {
    const rows = Object.entries(entries).map(([name, { kind, help }]) => {
      const flag = kind.placeholder
        ? `--${kebabCase(name)} ${kind.placeholder.replaceAll("|", "\\|")}`
        : `--[no-]${kebabCase(name)}`;
      return `| \`${name}\` | \`${flag}\` | ${describeDefault(name)} | ${help} |\n`;
    });
    return `### ${group}\n\n| Option | Flag | Default | Meaning |\n| --- | --- | --- | --- |\n${rows.join("")}`;
  });
  const [prose] = readFileSync(page, "utf8").split("## Reference\n");
  await expect(`${prose}## Reference\n\n${tables.join("\n")}`).toMatchFileSnapshot(page);
});
