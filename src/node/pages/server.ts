import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { extname } from "node:path";
import { messageOf } from "../../base/errors.js";
import { whole } from "../../options/option-types.js";
import { parseSettings } from "../../options/schema.js";
import { type Subject, siteOf } from "./site.js";

export interface PlayRequest extends Subject {
  /** If it is taken, any free one is used. */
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
  const { port, ...subject } = parseSettings<PlayRequest>("option", request, {
    target: [undefined, undefined],
    env: [undefined, undefined],
    envOptions: [undefined, {}],
    port: [whole(0, 65_535), DEFAULT_PORT],
  });
  const site = siteOf(subject);
  const server = createServer(async ({ url = "", method, headers: { host = "" } }, response) => {
    const name = url.split("?")[0].slice(1) || "index.html";
    const answer = (status: number, body: string | Uint8Array): unknown =>
      response
        .writeHead(status, {
          "content-type": status === 200 ? (TYPES[extname(name)] ?? "application/octet-stream") : "text/plain",
          "cache-control": "no-store",
          "x-content-type-options": "nosniff",
          // Another site may not load the user's code as a script of its own.
          "cross-origin-resource-policy": "same-origin",
        })
        .end(body);
    // A name that a stranger has pointed at loopback would make these files theirs to read.
    if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/i.test(host))
      return answer(403, "This server answers only to its own name.");
    const make = site.get(name);
    if (!make || (method !== "GET" && method !== "HEAD")) return answer(404, "Not found.");
    try {
      answer(200, await make());
    } catch (error) {
      answer(500, messageOf(error));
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
