// The playground and the reports, in a real browser.
import { readFileSync, writeFileSync } from "node:fs";
import { get } from "node:http";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { play, reportRuns, resume, train } from "policygrad";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { builtIns } from "../src/catalog/names.js";
import { acrossRuns, downsample } from "../src/reports/curves.js";
import { studyEstimators } from "../src/web/playground/lessons.js";
import { launch, noBrowser, serveFolder, visit } from "./support/browser.js";
import { policygrad, ROOT, scratch } from "./support/command.js";
import { counter } from "./support/envs.js";
import { expectClose, meanAndError } from "./support/numbers.js";

const REACH = readFileSync(join(ROOT, "examples/reach.ts"), "utf8");
const MARKUP = '</script><img src=x onerror="throw 1">';
const eventually = (read) => expect.poll(read, { timeout: 60_000 });

async function serve(target) {
  const server = await play({ target });
  onTestFinished(server.close);
  return server.url;
}

describe.skipIf(noBrowser)("in Chromium", () => {
  let browser;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser.close());

  async function open(url, settings) {
    const page = await visit(browser, url, settings);
    onTestFinished(async () => {
      await page.close();
      expect(page.faults).toEqual([]);
    });
    return page;
  }
  const finished = (page) => page.getByRole("button", { name: "Train again" }).waitFor({ timeout: 120_000 });
  const reading = async (page) => Number(await page.locator(".reading").first().textContent());
  /** The colours of a coarse grid of the canvas's pixels. */
  const coloursOf = (page) =>
    page.locator(".screen canvas").evaluate((canvas) => {
      const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, 800, 600).data.buffer);
      return [...new Set(pixels.filter((_, index) => index % 7 === 0))];
    });

  test("CartPole is trained to 475 by clicking, and the download is as good under eval", async () => {
    const folder = scratch({ "junk.safetensors": "not a policy" });
    const page = await open(await serve());
    expect(await page.getByLabel("Environment", { exact: true }).inputValue()).toBe("driving");
    await page.getByLabel("Environment", { exact: true }).selectOption("cartpole");
    await page.getByLabel("Seed").fill("3");
    await page.press("Start");
    await finished(page);
    expect(await reading(page)).toBeGreaterThanOrEqual(475);
    expect(Object.fromEntries(new URL(page.url()).searchParams)).toEqual({
      env: "cartpole",
      algorithm: "ppo",
      seed: "3",
    });

    const [download] = await Promise.all([page.waitForEvent("download"), page.press("Download policy")]);
    await download.saveAs(join(folder, "saved.safetensors"));
    expect((await policygrad(folder, "eval saved.safetensors --json")).result().meanReturn).toBeGreaterThanOrEqual(475);

    await page.getByLabel("Algorithm").selectOption("a2c");
    await page.press("Train again");
    await eventually(() => page.locator(".legend li").allTextContents()).toEqual([
      "Run 1, algorithm ppo",
      "Run 2, algorithm a2c",
    ]);

    await page.getByLabel("Environment", { exact: true }).selectOption("snake");
    await page.locator("[type=file]").setInputFiles(join(folder, "junk.safetensors"));
    expect(await page.getByRole("alert").textContent()).toContain("Could not open junk.safetensors");
    await page.locator("[type=file]").setInputFiles(join(folder, "saved.safetensors"));
    await page.getByRole("img", { name: "cartpole, as the current policy" }).waitFor();
    await page.getByText("The current policy").waitFor();
  });

  test("F39: a run pauses, resumes and resets, by keyboard", async () => {
    const page = await open(`${await serve()}?steps=1e9`);
    const status = () => page.locator("#status").textContent();
    await page.getByRole("button", { name: "Start" }).press("Enter");
    await eventually(status).toContain("of 1,000,000,000");
    await page.keyboard.press("Enter");
    const isStill = async () => (await status()) === (await page.waitForTimeout(700).then(status));
    await eventually(isStill).toBe(true);
    const paused = await status();
    await page.keyboard.press("Enter");
    await eventually(status).not.toBe(paused);
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    await eventually(() => page.workers().length).toBe(0);
  });

  test("as a static site at phone width, it draws every built-in", async () => {
    const site = await serveFolder(join(ROOT, "dist/playground"));
    onTestFinished(site.close);
    const page = await open(site.url, { viewport: { width: 360, height: 700 } });
    for (const name of builtIns.keys()) {
      await page.getByLabel("Environment", { exact: true }).selectOption(name);
      await page.getByRole("img", { name: `${name}, as the current policy` }).waitFor();
      await eventually(async () => (await coloursOf(page)).length).toBeGreaterThan(3);
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    }
  });

  test("a person plays tic-tac-toe against the agent, and cannot win", async () => {
    const page = await open(`${await serve("tic-tac-toe")}?steps=300000`);
    await page.press("Start");
    await finished(page);
    await page.getByLabel("Playback speed").selectOption("4");
    await page.getByLabel("Who plays").selectOption("1");
    const [free, over] = [page.locator('.board [aria-disabled="false"]'), page.getByText(/You lose|A draw|You win/)];
    for (await free.or(over).first().waitFor(); !(await over.isVisible()); await free.or(over).first().waitFor())
      await free.first().click();
    expect(await over.textContent()).not.toContain("You win");
    await page.press("New game");
    await page.getByText("Your move.").waitFor();
  });

  test("the lesson reaches the known loss and gradient", async () => {
    const page = await open(`${await serve()}#lesson`);
    for (let step = 0; step < 5; step++) await page.press("Next step");
    const cells = await page.getByRole("cell").allTextContents();
    expect(cells).toEqual(expect.arrayContaining(["0.814506", "6.272124", "0.147755", "-0.666752", "0.643031"]));
    await page.getByText("With a baseline: variance").waitFor();
  });

  test("a user's environment is drawn and trained, also as a static site", async () => {
    const folder = scratch({
      "paint.ts":
        'export const paint = (context: CanvasRenderingContext2D) => { context.fillStyle = "#ff0000"; context.fillRect(0, 0, 99, 99); };',
      "env.ts": `import { paint } from "./paint.js";\n${REACH.replace("reset() {", "render: paint, reset() {")}`,
    });
    expect(await policygrad(folder, "play env.ts --out site")).toMatchObject({ status: 0 });
    expect(readFileSync(join(folder, "site/env.js"), "utf8")).not.toMatch(new RegExp(`${folder}|${ROOT}`));
    const site = await serveFolder(join(folder, "site"));
    onTestFinished(site.close);
    const page = await open(`${site.url}?steps=40000`);
    await eventually(() => coloursOf(page)).toContain(0xff0000ff);
    await page.press("Start");
    await finished(page);
    expect(await reading(page)).toBeGreaterThan(0.8);
  });

  test.each([
    ["env.ts", REACH, "Observations"],
    ["env.yaml", readFileSync(join(ROOT, "examples/commute.yaml")), "Observations"],
    [
      "env.ts",
      REACH.replace("step(action) {", `step(action) { throw new Error(${JSON.stringify(MARKUP)});`),
      `step() threw: ${MARKUP}`,
    ],
    [
      "env.ts",
      REACH.replace("reset() {", "render() { missing(); }, reset() {"),
      "render() threw: missing is not defined",
    ],
    ["env.ts", `import "node:fs";\n${REACH}`, "A browser has no Node modules"],
    ["env.ts", "export default {", "env.ts, line 1"],
  ])("without a picture it plots observations, and a fault is put in words: %#", async (name, source, words) => {
    const page = await open(await serve(join(scratch({ [name]: source }), name)));
    await page.getByText(words).waitFor();
    await page.getByLabel("Environment", { exact: true }).selectOption("cartpole");
    await page.press("Start");
    await eventually(() => reading(page)).toBeGreaterThan(0);
  });

  test("F40: a wrong option is put in words, and can be mended", async () => {
    const page = await open(`${await serve("cartpole")}?gama=0.9`);
    expect(await page.getByRole("alert").textContent()).toContain('Did you mean "gamma"?');
    await page.getByLabel("gama").fill("");
    await page.getByLabel("Learning rate").fill("fast");
    await page.press("Start");
    await page.getByText('Option learningRate is "fast"').waitFor();
    await page.getByLabel("Learning rate").fill("1e-2");
    await page.press("Start");
    await finished(page);
    expect(await page.getByRole("alert").count()).toBe(0);
  });

  test("a run's policy is shown, and its curves are followed", async () => {
    const out = join(scratch(), "run");
    const first = await train({ env: "cartpole", steps: 1000, out });
    const page = await open(await serve(out));
    await page.getByText("The current policy").waitFor();
    await eventually(() => reading(page)).toBeCloseTo(first.meanReturn, 1);
    const second = await resume(out, { steps: 20_000, onNotice() {} });
    await eventually(() => reading(page)).toBeCloseTo(second.meanReturn, 0);
  });

  test("reports open offline, and names stay text", async () => {
    const folder = scratch({ "notes.html": "mine" });
    const env = counter({ change: (result) => ({ ...result, metrics: { [MARKUP]: 1 } }) });
    for (const [index, gamma] of [0.5, 0.5, 0.9].entries())
      await train({ env, gamma, seed: index, steps: 5000, out: join(folder, `<b>${index}`) });
    expect(await policygrad(folder, "report <b>0 <b>1 <b>2 --out runs.html")).toMatchObject({ status: 0 });
    expect(await policygrad(folder, "report <b>0 --out notes.html")).toMatchObject({ status: 2 });
    expect(await policygrad(folder, "report nothing")).toMatchObject({ status: 2 });
    const page = await open(pathToFileURL(join(folder, "runs.html")).href, { offline: true });
    await page.getByRole("heading", { name: MARKUP }).waitFor();
    expect(await page.locator(".legend").first().getByRole("listitem").allTextContents()).toEqual([
      "gamma 0.5",
      "gamma 0.9",
    ]);
    expect(await page.getByLabel("Options that differ").locator("tbody td").allTextContents()).toEqual([
      "gamma",
      "0.5",
      "0.9",
    ]);
    await page.getByRole("cell", { name: "<b>2" }).waitFor();
    await eventually(() => page.locator("canvas").count()).toBeGreaterThan(8);

    await policygrad(folder, "compare maze --batches 5 --seeds 2 --steps 2000 --out compared.html");
    await page.goto(pathToFileURL(join(folder, "compared.html")).href);
    await page.getByRole("cell", { name: "mean baseline" }).waitFor();
    await page.locator("canvas").waitFor();
  });
});

test("the server gives only its own files, to its own name, and a busy port is no failure", async () => {
  const folder = scratch({ "env.ts": REACH, "secret.txt": "secret" });
  const { port } = new URL(await serve(join(folder, "env.ts")));
  const statusOf = (path, host = `localhost:${port}`) =>
    new Promise((resolve) =>
      get({ host: "127.0.0.1", port, path, headers: { host } }, (response) => resolve(response.resume().statusCode)),
    );
  const paths = ["/", "/env.js", "/secret.txt", "/env.ts", "/../cli.cjs", "/%2e%2e/cli.cjs", "/run.json"];
  expect(await Promise.all(paths.map((path) => statusOf(path)))).toEqual([200, 200, 404, 404, 404, 404, 404]);
  expect(await statusOf("/env.js", `localhost.example.com:${port}`)).toBe(403);

  const onOutput = (child) => child.kill("SIGINT");
  const second = await policygrad(folder, `play --port ${port} --json`, { onOutput });
  expect([second.status, new URL(second.result().url).port === port]).toEqual([0, false]);
  expect(await policygrad(folder, "play cartpol")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("cartpole"),
  });
});

test("the lesson's estimators are right on average, and each is tighter than the last", async () => {
  const { truth, scatters } = await studyEstimators(16, 1);
  // Three days of each weather, times ¼ of the difference in pay.
  expectClose(truth, [0.75, -0.75]);
  for (const { samples } of scatters) {
    const { means, errors } = meanAndError(samples);
    expectClose(means, truth, 4 * Math.max(...errors));
  }
  expect(scatters[1].variance).toBeLessThan(0.6 * scatters[0].variance);
  expect(scatters[2].variance).toBeLessThan(0.1 * scatters[1].variance);
});

test("curves are averaged over stretches and seeds, and keep a signal on a large offset", () => {
  expect(downsample({ steps: [1, 2, 3, 4], y: [1, 3, null, 8] }, 2)).toEqual({ steps: [1.5, 3.5], y: [2, 8] });
  const offset = 1e9;
  const runs = [
    { steps: [10, 20, 30], y: [offset, offset + 0.5, offset + 1] },
    { steps: [5, 25], y: [offset, offset + 4] },
  ];
  const { x, y, band } = acrossRuns(runs, "y");
  expect([x, ...[y, ...band].map((line) => line.map((value) => value - offset))]).toEqual([
    [10, 20, 30],
    [0.5, 1.75, 1],
    [0, 0.5, 1],
    [1, 3, 1],
  ]);
});

test("the report of a billion-step run with 200 metrics is under 2 MB", async () => {
  const out = join(scratch(), "run");
  await train({ env: "cartpole", steps: 1, out });
  const [header] = readFileSync(join(out, "progress.csv"), "utf8").split("\n");
  const names = [...header.split(","), ...Array.from({ length: 200 }, (_, index) => `metrics.m${index}`)];
  const rows = Array.from({ length: 12_500 }, (_, row) =>
    names.map((_, column) => (column ? Math.sin(row * column) : 80_000 * (row + 1))),
  );
  writeFileSync(join(out, "progress.csv"), `${[names, ...rows].join("\n")}\n`);
  const page = reportRuns([out]);
  expect(page).toContain("1,000,000,000");
  expect(Buffer.byteLength(page)).toBeLessThan(2e6);
});
