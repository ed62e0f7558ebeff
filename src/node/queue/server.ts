// The way to a Valkey or Redis server.
import type { Redis } from "ioredis";
import { messageOf, PolicygradError, UsageError } from "../../base/errors.js";

export interface Server {
  readonly bullmq: typeof import("bullmq");
  /** It reconnects for ever, and commands wait meanwhile. */
  readonly connection: Redis;
  /** Its host and port, which is all of its URL that may be shown. */
  readonly address: string;
}

/** Strict, or a stray character in a password would turn the rest of it into the host. */
const URL_FORM = /^(redis|valkey)s?:\/\/([^@/?#]*@)?[^@/?#]+(\/\d*)?(\?[^@#]*)?$/;
const CONNECT_MILLISECONDS = 4000;

export async function connect(url: string, onNotice: (message: string) => void): Promise<Server> {
  if (!URL_FORM.test(url) || !URL.canParse(url)) {
    throw new UsageError(
      "Option queue must be a URL such as redis://host:6379 or rediss://:password@host, with the password percent-encoded.",
    );
  }
  const [bullmq, { Redis }] = await Promise.all([import("bullmq"), import("ioredis")]).catch(() => {
    throw new UsageError("A queue needs two optional packages. Run: npm install bullmq ioredis");
  });
  const address = new URL(url).host;
  const connection = new Redis(url.replace(/^valkey/, "redis"), {
    password: process.env.POLICYGRAD_QUEUE_PASSWORD,
    maxRetriesPerRequest: null,
    retryStrategy: () => 250,
  });
  const signal = AbortSignal.timeout(CONNECT_MILLISECONDS);
  try {
    await new Promise((resolve, reject) => {
      connection.on("error", reject).ping().then(resolve, reject);
      signal.onabort = () => reject(new Error("it did not answer"));
    });
  } catch (error) {
    connection.disconnect();
    // Only the message: the error itself holds the command that failed, which may be the password's.
    const reason = messageOf(error).replace(/^NOAUTH.*/, "it needs a password") || "the connection was refused";
    throw new PolicygradError(`Could not reach the queue at ${address}: ${reason}`);
  }
  const watch = (): unknown =>
    connection.once("reconnecting", () => {
      onNotice(`Lost the queue at ${address}. Waiting for it to come back.`);
      connection.once("ready", watch);
    });
  watch();
  return { bullmq, connection, address };
}

/** Leaves within a moment, also if the server is gone and so never answers. */
export async function leave(
  { connection }: Server,
  tidy: () => Promise<unknown>,
  parts: readonly { close(force?: boolean): Promise<void> }[],
): Promise<void> {
  const briefly = (work: Promise<unknown>): Promise<unknown> =>
    new Promise((resolve) => {
      const timer = setTimeout(resolve, 1000);
      work.then(resolve, resolve).finally(() => clearTimeout(timer));
    });
  if (connection.status === "ready") await briefly(tidy());
  await briefly(Promise.all(parts.map((part) => part.close(true))));
  connection.disconnect();
}

/** For a command that may fail. The connection says when it is lost, and reviews make up for what was missed. */
export function ignore(): void {}
