// A worker thread that runs some of the copies. Values pass through shared memory, and messages only say when.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf, PolicygradError } from "../base/errors.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { CopiesSettings, Exchange } from "../environment/copies.js";
import { LocalCopies } from "../environment/local-copies.js";
import type { Spaces } from "../spaces/layout.js";
import type { EnvSource } from "./env-source.js";
import { loadEnv } from "./load-env.js";
import type { CompiledModule } from "./modules/compile.js";
import { provideOwnPackage } from "./modules/own-package.js";

provideOwnPackage(() => import("./index.js"));

export interface Assignment {
  readonly source: EnvSource;
  /** The code that the main thread runs, whatever its files hold by now. */
  readonly module: CompiledModule | undefined;
  readonly identity: Spaces & Pick<EnvDefinition, "name">;
  readonly settings: CopiesSettings;
  readonly exchange: Exchange;
  readonly indices: number[];
  /** A `Turn`, in shared memory. */
  readonly turn: Int32Array;
}

export type Request = keyof typeof handlers;
export type Reply = { value: unknown } | { message: string; cause: Error | undefined };

const { source, module, identity, settings, exchange, indices, turn } = workerData as Assignment;
const port = parentPort as MessagePort;
let copies: LocalCopies;

const handlers = {
  async open(): Promise<boolean> {
    const onTurn = (index: number): void => {
      turn[0] = index;
      turn[1]++;
    };
    copies = await LocalCopies.open({ ...(await loadEnv(source, module)), ...identity }, settings, {
      exchange,
      indices,
      onTurn,
    });
    return copies.masked;
  },
  advance: async () => void (await copies.advance()),
  takeMetrics: () => copies.takeMetrics(),
  close: () => copies?.close(),
};

port.on("message", async (request: Request) => {
  try {
    port.postMessage({ value: await handlers[request]() });
  } catch (error) {
    const cause = error instanceof PolicygradError ? error.cause : error;
    // A bare copy, since the user's error may hold what cannot be sent.
    const copy = cause instanceof Error ? Object.assign(new Error(cause.message), { stack: cause.stack }) : undefined;
    port.postMessage({ message: messageOf(error), cause: copy });
  }
});
