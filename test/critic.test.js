// A policy keeps its critic for fine-tuning, and leaves it behind when it ships.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { exportModule, loadPolicy, train } from "policygrad";
import { expect, test } from "vitest";
import { policygrad, scratch } from "./support/command.js";
import { drift } from "./support/envs.js";

async function firstReport(request) {
  const reports = [];
  await train({ ...request, steps: 1, onReport: (report) => reports.push(report) });
  return reports[0];
}

test("fine-tuning starts from the stored critic, unless the rewards are in other units", async () => {
  const { policy } = await train({ env: drift(), steps: 60_000 });
  const [whole, slim] = [await loadPolicy(policy.toBytes()), await loadPolicy(policy.toBytes({ critic: false }))];
  const valueLoss = async (startFrom, pay = 1) => (await firstReport({ env: drift({ pay }), startFrom })).valueLoss;
  expect(await valueLoss(whole)).toBeLessThan((await valueLoss(slim)) / 5);
  expect(await valueLoss(whole, 1e-3)).toBeLessThan(1.5 * (await valueLoss(slim, 1e-3)));
});

test("what is exported for a game has no critic, and never replaces a run's own policy", async () => {
  const folder = scratch();
  const { policy } = await train({ env: drift(), steps: 1, out: join(folder, "run") });
  const slim = policy.toBytes({ critic: false });
  expect(slim.length).toBeLessThan(0.55 * readFileSync(join(folder, "run/policy.safetensors")).length);
  expect(await exportModule(policy)).toEqual(await exportModule(await loadPolicy(slim)));

  for (let turn = 0; turn < 2; turn++)
    expect((await policygrad(folder, "export run --out game/policy.safetensors")).status).toBe(0);
  expect(new Uint8Array(readFileSync(join(folder, "game/policy.safetensors")))).toEqual(slim);
  expect((await policygrad(folder, "export run --out run/best.safetensors")).status).toBe(2);
});
