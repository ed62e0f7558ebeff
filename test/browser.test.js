// The library in a real browser, on a plain page with no special headers. It needs `chromium` on the PATH.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { exportModule, train } from "policygrad";
import { expect, onTestFinished, test } from "vitest";
import { ROOT } from "./support/command.js";
import { drift } from "./support/envs.js";

const executablePath = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
const OPTIONS = { backend: "portable", steps: 20_000 };

const PAGE = `
  import { train } from "policygrad";
  import { cartpole } from "policygrad/envs";
  import { drift } from "./test/support/envs.js";
  globalThis.outcome = (async () => {
    const solved = await train({ env: cartpole(), stopAt: 475 });
    const { policy } = await train({ env: drift({ continuous: true }), ...${JSON.stringify(OPTIONS)} });
    const exported = (await import("/policy.js")).policy;
    return [solved.stoppedBy, solved.backend, [...policy.parameters], exported.act([1, 2], { greedy: true })];
  })();`;

test.skipIf(!executablePath && !process.env.CI)(
  "Chromium trains, gets Node's very bits on the portable backend, and runs an export",
  async () => {
    const { policy } = await train({ env: drift({ continuous: true }), ...OPTIONS });
    const bundled = await build({
      stdin: { contents: PAGE, resolveDir: ROOT },
      bundle: true,
      format: "esm",
      external: ["/policy.js"],
      write: false,
    });
    const scripts = { "/page.js": bundled.outputFiles[0].text, "/policy.js": (await exportModule(policy)).code };
    const server = createServer(({ url }, response) => {
      response.setHeader("content-type", url in scripts ? "text/javascript" : "text/html");
      response.end(scripts[url] ?? '<script type="module" src="/page.js"></script>');
    }).listen(0, "127.0.0.1");
    await once(server, "listening");
    const browser = await chromium.launch({
      executablePath,
      args: ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
    });
    onTestFinished(() => browser.close().then(() => server.close()));

    const page = await browser.newPage();
    await page.goto(`http://127.0.0.1:${server.address().port}/`);
    expect(await page.evaluate("outcome")).toEqual([
      "stopAt",
      "fma",
      [...policy.parameters],
      policy.act([1, 2], { greedy: true }),
    ]);
  },
);
