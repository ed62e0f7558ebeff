// A real Chromium, which must be on the PATH.
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { chromium } from "playwright-core";
import { findProgram } from "./programs.js";

const executablePath = findProgram("chromium");

/** CI installs one, so there its absence is a failure. */
export const noBrowser = !executablePath && !process.env.CI;

export function launch() {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"];
  return chromium.launch({ executablePath, args });
}

/** A page whose `faults` lists its console errors, and its requests to any other host. */
export async function visit(browser, url, settings) {
  const page = await browser.newPage(settings);
  const faults = [];
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  await page.goto(url);
  return Object.assign(page, { faults, press: (name) => page.getByRole("button", { name, exact: true }).click() });
}

/** A plain host for a folder, with no special headers, under a path of its own. */
export async function serveFolder(folder) {
  const types = { ".html": "text/html", ".js": "text/javascript", ".css": "text/css" };
  const server = createServer(({ url }, response) => {
    const file = join(folder, url.split("?")[0].replace("/site/", "") || "index.html");
    if (!existsSync(file)) return response.writeHead(url === "/favicon.ico" ? 204 : 404).end();
    response.writeHead(200, { "content-type": types[extname(file)] ?? "text/plain" }).end(readFileSync(file));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return { url: `http://127.0.0.1:${server.address().port}/site/`, close: () => server.close().closeAllConnections() };
}
