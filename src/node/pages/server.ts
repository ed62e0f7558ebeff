import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { messageOf } from "../../base/errors.js";
import { whole } from "../../options/option-types.js";
import { parseSettings } from "../../options/parse.js";
import { type SiteSource, siteOf } from "./site.js";

export interface PlayRequest extends SiteSource {
  /** If this port is in use, any free port is chosen. */
  port: number;
}

const DEFAULT_PORT = 7470;
const TYPES: Record<string, string> = {
  ".html": "text/html",
  ".js": "text/javascript",
  ".css": "text/css",
  ".json": "application/json",
};

export async function serve(request: Partial<PlayRequest>): Promise<{ url: string; close(): Promise<void> }> {
  const { port, ...source } = parseSettings<PlayRequest>("option", request, {
    target: [undefined, undefined],
    env: [undefined, undefined],
    envOptions: [undefined, {}],
    port: [whole(0, 65_535), DEFAULT_PORT],
  });
  const site = siteOf(source);
  const server = createServer(async ({ url = "", method, headers: { host = "" } }, response) => {
    const name = url.split("?")[0].slice(1) || "index.html";
    const respond = (status: number, body: string | Uint8Array): unknown =>
      response
        .writeHead(status, {
          "content-type": status === 200 ? (TYPES[extname(name)] ?? "application/octet-stream") : "text/plain",
          "cache-control": "no-store",
          "x-content-type-options": "nosniff",
          // Another site may not load the user's code as a script of its own.
          "cross-origin-resource-policy": "same-origin",
        })
        .end(body);
    // Checking the Host header prevents DNS rebinding, by which another site could read these files.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(host))
      return respond(403, "This server answers only to its own name.");
    const make = site.get(name);
    if (!make || (method !== "GET" && method !== "HEAD")) return respond(404, "Not found.");
    try {
      respond(200, await make());
    } catch (error) {
      respond(500, messageOf(error));
    }
  });
  const listen = (wanted: number): Promise<unknown> => once(server.listen(wanted, "127.0.0.1"), "listening");
  await listen(port).catch(() => listen(0));
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    async close() {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}
