// Locks, and folders that cannot be written to.
import { once } from "node:events";
import { chmodSync, mkdirSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { Worker } from "node:worker_threads";
import { resume, train } from "policygrad";
import { expect, onTestFinished, test } from "vitest";
import { policygrad, ROOT, run, scratch } from "./support/command.js";
import { readLog } from "./support/runs.js";

const SMALL = { env: "cartpole", hidden: [4], envs: 2, rolloutSteps: 64, steps: 256, threads: 1 };

/** Resumes on a thread, which posts "running" or its failure. It holds the run until it is sent a message. */
function resumeOnThread(out) {
  const code = `const { parentPort, workerData: { library, out } } = require("node:worker_threads");
    const released = new Promise((resolve) => parentPort.once("message", resolve));
    const onReport = () => (parentPort.postMessage("running"), released);
    import(library)
      .then(({ resume }) => resume(out, { steps: 512, onReport, onNotice() {} }))
      .catch((error) => parentPort.postMessage(error.message));`;
  const library = pathToFileURL(join(ROOT, "dist/node.js")).href;
  const thread = new Worker(code, { eval: true, workerData: { library, out } });
  onTestFinished(() => thread.terminate());
  return thread;
}

test("B10: of two threads that resume one run, one is refused", async () => {
  const out = join(scratch(), "run");
  await train({ ...SMALL, out });
  const threads = [resumeOnThread(out), resumeOnThread(out)];
  const answers = await Promise.all(threads.map(async (thread) => (await once(thread, "message"))[0]));
  expect(answers.sort()).toEqual([`${out} is in use by another run in this process.`, "running"]);
  for (const thread of threads) thread.postMessage("go on");
  await Promise.all(threads.map((thread) => once(thread, "exit")));
  expect(readLog(out).map((row) => Number(row.steps))).toEqual([128, 256, 384, 512]);
});

test("B10: the lock of a terminated thread, or of an earlier process with this id, is taken over", async () => {
  const out = join(scratch(), "run");
  await train({ ...SMALL, out });
  const thread = resumeOnThread(out);
  await once(thread, "message");
  await thread.terminate();
  const locks = () => readdirSync(out).filter((name) => name.startsWith(".lock"));
  const earlier = `.lock-${statSync(out, { bigint: true }).ino}-${process.pid}-${encodeURIComponent(hostname())}`;
  // Format version 1 left the file empty. Descriptor 1 is open in this process, but on another file.
  writeFileSync(join(out, earlier), "");
  writeFileSync(join(out, `${earlier}@0-1`), "1");
  expect(locks()).toHaveLength(3);
  expect([(await resume(out, { onNotice() {} })).steps, locks()]).toEqual([512, []]);
});

/** Root may write anywhere, unless it gives up that capability. */
function unprivileged(cwd, line) {
  if (process.getuid() !== 0) return policygrad(cwd, line);
  const command = [process.execPath, join(ROOT, "dist/cli.cjs"), ...line.split(" ")];
  return run("setpriv", ["--bounding-set=-dac_override", "--inh-caps=-dac_override", ...command], { cwd });
}

test.each([
  ["export run --out locked/policy.js", "write locked/policy.js: EACCES"],
  ["export run --out locked/new/deep/policy.js", "make the folder locked/new/deep: EACCES"],
  ["export run --out sweep.yaml/policy.js", "write sweep.yaml/policy.js: ENOTDIR"],
  ["report run --out locked/new/report.html", "make the folder locked/new: EACCES"],
  ["sweep sweep.yaml --out locked", "write to locked: EACCES"],
  ["sweep sweep.yaml --out locked/new/deep", "make the folder locked/new/deep: EACCES"],
  ["train cartpole --out locked/new/deep", "make the folder locked/new/deep: EACCES"],
])("B12: %s fails with one line, which has the cause", async (line, message) => {
  const folder = scratch({ "sweep.yaml": "env: cartpole\nseeds: 1" });
  await train({ ...SMALL, out: join(folder, "run") });
  mkdirSync(join(folder, "locked"));
  chmodSync(join(folder, "locked"), 0o555);
  const { status, stderr } = await unprivileged(folder, line);
  expect([status, ...stderr.trim().split("\n")]).toEqual([1, expect.stringContaining(`error: Could not ${message}`)]);
});
