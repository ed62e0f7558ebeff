import { join } from "node:path";
import { resume, train } from "policygrad";
import { expect, test } from "vitest";
import { scratch } from "../../test/support/command.js";
import { nim, nursery } from "../../test/support/games.js";
import { readLog, stopAfter } from "../../test/support/runs.js";

test.each([
  ["players", nim, { randomOpening: 2 }],
  ["players, in whole episodes", nim, { algorithm: "reinforce" }],
  ["agents", { ...nursery, competitive: true }, { actionRepeat: 2 }],
  ["an opponent of the user's", nim, { opponent: "random", opponentShare: 0.3 }],
])("F33: with memory and a pool, a resumed run ends on the same bits: %s", async (_, env, given) => {
  const options = { env, ...given, memory: 6, hidden: [8], poolSize: 3, poolShare: 0.5, steps: 30_000 };
  const [whole, broken] = [join(scratch(), "run"), join(scratch(), "run")];
  const expected = await train({ ...options, out: whole });
  await train({ ...options, out: broken, ...stopAfter(4000) });
  await resume(broken, { env, onNotice: expect.unreachable, ...stopAfter(21_000) });
  const found = await resume(broken, { env, onNotice: expect.unreachable });
  expect([found.policy.toBytes(), found.best]).toEqual([expected.policy.toBytes(), expected.best]);
  expect(found.best.rating).toEqual(expect.any(Number));
  expect(readLog(broken)).toEqual(readLog(whole));
});
