// The connection to a Valkey or Redis server, and how its errors reach the user.
import { isIP } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import type { QueueBase } from "bullmq";
import type { Redis, RedisOptions } from "ioredis";
import { messageOf, PolicygradError, UsageError } from "../../base/errors.js";
import { waitAtMost } from "../process/wait.js";
import { PREFIX } from "./protocol.js";

/** Strict, or a stray character in a password would turn the rest of it into the host. */
const URL_FORM = /^(redis|valkey)s?:\/\/([^@/?#]*@)?[^@/?#]+(\/\d*)?(\?[^@#]*)?$/;
const CONNECT_MILLISECONDS = 4000;
const LEAVE_MILLISECONDS = 1000;
/** What a server replies while it starts, runs another client's long script, or fails over. */
const TEMPORARY = /^(LOADING|BUSY|TRYAGAIN|MASTERDOWN|CLUSTERDOWN|READONLY|UNBLOCKED)\b/;

export class Server {
  /** What the user has been told since the connection was last made. */
  private readonly told = new Set<string>();
  /** After giving up or leaving, errors are only the consequence of that. */
  private ended = false;

  private constructor(
    readonly bullmq: typeof import("bullmq"),
    /** It reconnects for ever, and commands wait meanwhile. */
    readonly connection: Redis,
    /** Its host and port, which is all of its URL that may be shown. */
    readonly address: string,
    private readonly onNotice: (message: string) => void,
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
    // Without the credentials, or ioredis would prefer the URL's empty password to the variable's.
    const connection = new Redis(`${parts.protocol}//${parts.host}${parts.pathname}${parts.search}`, optionsOf(parts));
    const server = new Server(bullmq, connection, parts.host, onNotice);
    const signal = AbortSignal.timeout(CONNECT_MILLISECONDS);
    try {
      await new Promise((resolve, reject) => {
        // A script on one of our keys also shows whether the server allows scripts, and has our slot of a cluster.
        connection.on("error", reject).eval("return 0", 1, `${PREFIX}:probe`).then(resolve, reject);
        signal.onabort = () => reject(new Error("it did not answer"));
      });
    } catch (error) {
      connection.disconnect();
      throw server.giveUp(error);
    }
    const watchForLoss = (): void => {
      server.told.clear();
      connection.once("reconnecting", () => {
        onNotice(`Lost the queue at ${server.address}. Waiting for it to come back.`);
        connection.once("ready", watchForLoss);
      });
    };
    watchForLoss();
    return server;
  }

  /** Rejects with an error that comes before the part is ready. Later ones, the connection's too, go to `onError`. */
  async watch(part: QueueBase, onError: (error: unknown) => void): Promise<void> {
    await new Promise((resolve, reject) => part.on("error", reject).waitUntilReady().then(resolve, reject));
    part.on("error", onError);
  }

  /** Tells the user of an error that the work survives: once, however many commands and connections meet it. */
  readonly warn = (error: unknown): void => {
    const message = this.describe(error);
    if (!this.ended && !this.told.has(message)) this.onNotice(message);
    this.told.add(message);
  };

  /** The error to end the work with. It has no `cause`: that holds the command that failed, which may be the password's. */
  giveUp(error: unknown): PolicygradError {
    this.ended = true;
    // Such a server closes the connection at once, and its reply may be lost with that.
    const closed = /EPIPE|ECONNRESET/.test(messageOf(error));
    const hint = closed ? ". It may be at its max number of clients, or expect TLS (rediss://)." : "";
    return new PolicygradError(this.describe(error) + hint);
  }

  /** Leaves within a moment, also if the server is gone and so never answers. */
  async leave(parts: readonly { close(): Promise<void> }[], tidy?: () => Promise<unknown>): Promise<void> {
    if (tidy && this.connection.status === "ready") await waitAtMost(LEAVE_MILLISECONDS, tidy().catch(this.warn));
    this.ended = true;
    await waitAtMost(LEAVE_MILLISECONDS, Promise.all(parts.map((part) => part.close())).catch(this.warn));
    this.connection.disconnect();
  }

  private describe(error: unknown): string {
    // A host with several addresses fails with an error for each, and no message of its own.
    const text = error instanceof AggregateError ? error.errors.map(messageOf).join(", ") : messageOf(error);
    if (!isReply(error)) {
      const failed = this.connection.status === "ready" ? "Trouble with" : "Could not reach";
      return `${failed} the queue at ${this.address}: ${text}`;
    }
    // The place in a script is left out, so that the same reply from two scripts is told once.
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
export function isReply(error: unknown): error is Error {
  return error instanceof Error && error.name === "ReplyError";
}

/** Whether the server would reply the same to a later try, as when it is full or forbids the command. */
export function isRefusal(error: unknown): boolean {
  return isReply(error) && !TEMPORARY.test(error.message);
}
