// Each example trains through the command.
import { join } from "node:path";
import { expect, test } from "vitest";
import { policygrad, ROOT, run, scratch } from "./support/command.js";

async function trained(example, ...words) {
  const [folder, file] = [scratch(), join(ROOT, "examples", example)];
  const options = words.filter((word) => word.startsWith("--env-option"));
  expect((await policygrad(folder, ["check", file, "--json", ...options])).result().findings).toEqual([]);
  await policygrad(folder, ["train", file, "--out", "run", ...words]);
  return (await policygrad(folder, "eval run --json")).result();
}

test("an existing game, whose imports go by its tsconfig's paths", async () => {
  const { meanLength } = await trained("game/env.ts");
  // It survives 950 of the 1,000 frames, at four to a decision.
  expect(4 * meanLength).toBeGreaterThan(950);
  expect(meanLength).toBeLessThanOrEqual(250);
});

test("a craft on planck, on two workers", async () => {
  const { meanReturn, metrics } = await trained("hovercraft.ts", "--workers=2");
  expect([meanReturn > 85, metrics.distance < 1]).toEqual([true, true]);
});

test("a game over a WebSocket", async () => {
  const [server, url] = await new Promise((resolve) => {
    run(process.execPath, ["examples/websocket/server.js", "0"], {
      cwd: ROOT,
      onOutput: (child, { stdout }) => resolve([child, stdout.trim()]),
    });
  });
  const { metrics } = await trained("websocket/env.ts", "--steps=100000", `--env-option=url=${url}`).finally(() =>
    server.kill(),
  );
  expect(metrics.caught).toBeGreaterThan(0.95);
});
