// The connection to a Valkey or Redis server, and how its errors reach the user.
import { isIP } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import type { QueueBase } from "bullmq";
import type { Redis, RedisOptions } from "ioredis";
import { messageOf, PolicygradError, UsageError } from "../../base/errors.js";
import { waitAtMost } from "../process/wait.js";
import { PREFIX } from "./protocol.js";

/** The pattern is strict, because an unescaped character in a password could make the rest of it parse as the host. */
const URL_FORM = /^(redis|valkey)s?:\/\/([^@/?#]*@)?[^@/?#]+(\/\d*)?(\?[^@#]*)?$/;
const CONNECT_MILLISECONDS = 4000;
const DISCONNECT_MILLISECONDS = 1000;
/** What a server replies while it starts, runs another client's long script, or fails over. */
const TEMPORARY = /^(LOADING|BUSY|TRYAGAIN|MASTERDOWN|CLUSTERDOWN|READONLY|UNBLOCKED)\b/;

export class Server {
  /** The warnings that were shown since the connection was last made. */
  private readonly reported = new Set<string>();
  /** Set after a fatal error or a disconnect. Later errors are only consequences, and are not shown. */
  private ended = false;

  private constructor(
    readonly bullmq: typeof import("bullmq"),
    /** The connection retries for ever, and commands wait meanwhile. */
    readonly connection: Redis,
    /** The host and port. The rest of the URL may hold a password, and must not be shown. */
    readonly address: string,
    readonly onNotice: (message: string) => void,
  ) {}

  static async connect(url: string, onNotice: (message: string) => void): Promise<Server> {
    if (!URL_FORM.test(url) || !URL.canParse(url)) {
      throw new UsageError(
        "Option queue must be a URL such as redis://host:6379 or rediss://:password@host, with the password percent-encoded.",
      );
    }
    const [bullmq, { Redis }] = await Promise.all([import("bullmq"), import("ioredis")]).catch((error) => {
      if (!/MODULE_NOT_FOUND$/.test(error.code)) throw error;
      throw new UsageError("A queue needs two optional packages. Run: npm install bullmq ioredis");
    });
    const parts = new URL(url.replace(/^valkey/, "redis"));
    // The URL is passed without credentials, or its empty password would override POLICYGRAD_QUEUE_PASSWORD.
    const connection = new Redis(`${parts.protocol}//${parts.host}${parts.pathname}${parts.search}`, optionsOf(parts));
    const server = new Server(bullmq, connection, parts.host, onNotice);
    const signal = AbortSignal.timeout(CONNECT_MILLISECONDS);
    try {
      await new Promise((resolve, reject) => {
        // Running a script on one of our keys also checks that the server allows scripts, and holds our cluster slot.
        connection.on("error", reject).eval("return 0", 1, `${PREFIX}:probe`).then(resolve, reject);
        signal.onabort = () => reject(new Error("it did not answer"));
      });
    } catch (error) {
      connection.disconnect();
      throw server.fatalError(error);
    }
    const watchForLoss = (): void => {
      server.reported.clear();
      connection.once("reconnecting", () => {
        onNotice(`Lost the queue at ${server.address}. Waiting for it to come back.`);
        connection.once("ready", watchForLoss);
      });
    };
    watchForLoss();
    return server;
  }

  /** Waits until a BullMQ client is ready, or rejects. Later errors, including the connection's, go to `onError`. */
  async watch(client: QueueBase, onError: (error: unknown) => void): Promise<void> {
    await new Promise((resolve, reject) => client.on("error", reject).waitUntilReady().then(resolve, reject));
    client.on("error", onError);
  }

  /** Warns the user of a recoverable error. Each distinct message is shown once. */
  readonly warn = (error: unknown): void => {
    const message = this.describe(error);
    if (!this.ended && !this.reported.has(message)) this.onNotice(message);
    this.reported.add(message);
  };

  /**
   * Stops further warnings, and returns the error to throw. It has no `cause`, since the original error holds the
   * failed command, which may contain the password.
   */
  fatalError(error: unknown): PolicygradError {
    this.ended = true;
    // A server that is full or expects TLS closes the connection at once, so its reply may be lost.
    const closed = /EPIPE|ECONNRESET/.test(messageOf(error));
    const hint = closed ? ". It may be at its max number of clients, or expect TLS (rediss://)." : "";
    return new PolicygradError(this.describe(error) + hint);
  }

  /** Cleans up and closes the clients. Each step has a time limit, since a server that is down never answers. */
  async disconnect(clients: readonly { close(): Promise<void> }[], cleanUp?: () => Promise<unknown>): Promise<void> {
    if (cleanUp && this.connection.status === "ready")
      await waitAtMost(DISCONNECT_MILLISECONDS, cleanUp().catch(this.warn));
    this.ended = true;
    await waitAtMost(DISCONNECT_MILLISECONDS, Promise.all(clients.map((client) => client.close())).catch(this.warn));
    this.connection.disconnect();
  }

  private describe(error: unknown): string {
    // A host with several addresses fails with an error for each, and no message of its own.
    const text = error instanceof AggregateError ? error.errors.map(messageOf).join(", ") : messageOf(error);
    if (!isReplyError(error)) {
      const failed = this.connection.status === "ready" ? "Trouble with" : "Could not reach";
      return `${failed} the queue at ${this.address}: ${text}`;
    }
    // The script location is removed, so that the same reply from two scripts is shown only once.
    const reply = text
      .replace(/ script: .*/, "")
      .replace(/^NOAUTH.*/, "NOAUTH, so it needs a password")
      .replace(/^MOVED \d+ (.*)/, "$&. In this cluster, give the URL of the node $1.");
    return `The queue at ${this.address} replied: ${reply}`;
  }
}

function optionsOf({ protocol, hostname, username, password }: URL): RedisOptions {
  // Node sends no server name (SNI) unless it is given one, and an IP address is not allowed as one.
  const servername = isIP(hostname.replace(/^\[|\]$/g, "")) ? undefined : hostname;
  return {
    username: percentDecode(username),
    password: percentDecode(password) || (process.env.POLICYGRAD_QUEUE_PASSWORD ?? ""),
    tls: protocol === "rediss:" ? { servername } : undefined,
    maxRetriesPerRequest: null,
    retryStrategy: () => 250,
  };
}

/** Whether the error is the server's own reply, and not a failure to reach it. */
export function isReplyError(error: unknown): error is Error {
  return error instanceof Error && error.name === "ReplyError";
}

/** Whether the server would reply the same to a later try, as when it is full or forbids the command. */
export function isPermanentError(error: unknown): boolean {
  return isReplyError(error) && !TEMPORARY.test(error.message);
}
