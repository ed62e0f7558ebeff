// Times the playground in Chromium, beside Node. Usage: node bench/browser.js [--picture docs/playground.png]
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { play } from "policygrad";
import { launch, visit } from "../test/support/browser.js";
import { figure, interleave, median, ours, printTable, ratio, workloads } from "./measure.js";

const { values } = parseArgs({ options: { picture: { type: "string" } } });
const [server, browser] = [await play(), await launch()];
const open = (options) =>
  visit(browser, `${server.url}?${new URLSearchParams(options)}`, { viewport: { width: 1280, height: 870 } });
const lastReturn = (page) => page.locator(".reading").first();

const speeds = [];
for (const [name, options] of Object.entries({ ...workloads, driving: { env: "driving" } })) {
  if (name === "lunar") continue;
  const { chromium, node } = await interleave(
    {
      node: () => ours({ ...options, backend: "fma", threads: 1 }, 4).then((result) => result.whole),
      async chromium() {
        const page = await open({ ...options, steps: 1e12 });
        await page.press("Start");
        await page.waitForTimeout(4300);
        const status = await page.locator("#status").textContent();
        await page.close();
        return { stepsPerSecond: Number(/([\d,]+) steps\/s/.exec(status)[1].replaceAll(",", "")) };
      },
    },
    3,
  );
  speeds.push([
    name,
    ...[chromium, node].map((one) => figure(one.stepsPerSecond / 1000)),
    ratio(chromium.stepsPerSecond, node.stepsPerSecond),
  ]);
}
printTable("Thousands of steps per second, on one thread", ["", "The playground", "Node", "Ratio"], speeds);

const learning = [];
for (const seed of [1, 2, 3]) {
  const page = await open({ seed });
  await page.press("Start");
  const started = performance.now();
  await lastReturn(page)
    .filter({ hasText: /^9\d(\.|$)/ })
    .waitFor();
  const seconds = (performance.now() - started) / 1000;
  const gaps = await page.evaluate(async () => {
    const times = [];
    while (times.length < 300) times.push(await new Promise(requestAnimationFrame));
    return times.slice(1).map((time, index) => time - times[index]);
  });
  learning.push([seed, ...[seconds, median(gaps), Math.max(...gaps)].map(figure)]);
  await page.close();
}
printTable("Driving", ["Seed", "Seconds to a return of 90", "Median frame, ms", "Longest frame, ms"], learning);

const page = await open({ env: "cartpole", steps: 1e9 });
const [own, whole] = [await page.context().newCDPSession(page), await browser.newBrowserCDPSession()];
const memory = [];
for (let restarts = 1; restarts <= 110; restarts++) {
  await page.press("Start");
  await page.locator("#status").filter({ hasText: "steps/s" }).waitFor();
  await page.press("Reset");
  if (restarts % 50 !== 10) continue;
  await page.waitForTimeout(3000);
  await own.send("HeapProfiler.collectGarbage");
  const renderers = (await whole.send("SystemInfo.getProcessInfo")).processInfo.filter(
    ({ type }) => type === "renderer",
  );
  const resident = renderers.map(({ id }) =>
    Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${id}/status`, "utf8"))[1]),
  );
  memory.push([
    restarts,
    figure((await own.send("Runtime.getHeapUsage")).usedSize / 2 ** 20),
    Math.round(Math.max(...resident) / 1024),
  ]);
}
printTable("Memory, in MiB", ["Restarts", "The page's heap", "Its whole process"], memory);
await page.close();

if (values.picture) {
  const shown = await open({ steps: 400_000, algorithm: "reinforce" });
  await shown.emulateMedia({ colorScheme: "dark" });
  await shown.press("Start");
  await shown.getByRole("button", { name: "Train again" }).waitFor();
  await shown.getByLabel("Algorithm").selectOption("ppo");
  await shown.press("Train again");
  await shown.waitForTimeout(5000);
  await shown.screenshot({ path: values.picture });
}
await Promise.all([browser.close(), server.close()]);
