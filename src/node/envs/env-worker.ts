// A worker thread that runs some of the copies. Values pass through shared memory, and messages only say when.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf, PolicygradError } from "../../base/errors.js";
import type { EnvDefinition } from "../../environment/contract.js";
import { LocalVectorEnv } from "../../environment/local-vector-env.js";
import type { StepBuffers, VectorEnvSettings } from "../../environment/vector-env.js";
import type { Spaces } from "../../spaces/layout.js";
import type { CompiledModule } from "../modules/compile.js";
import { provideOwnPackage } from "../modules/own-package.js";
import type { EnvSource } from "./env-source.js";
import { loadEnv } from "./load-env.js";

provideOwnPackage(() => import("../index.js"));

export interface Assignment {
  readonly source: EnvSource;
  /** The code that the main thread runs, whatever its files hold by now. */
  readonly module: CompiledModule | undefined;
  readonly identity: Spaces & Pick<EnvDefinition, "name">;
  readonly settings: VectorEnvSettings;
  readonly buffers: StepBuffers;
  readonly indices: number[];
  /** A `Heartbeat`, in shared memory. */
  readonly turn: Int32Array;
}

export type Request = keyof typeof handlers;
export type Reply = { value: unknown } | { message: string; cause: Error | undefined };

const { source, module, identity, settings, buffers, indices, turn } = workerData as Assignment;
const port = parentPort as MessagePort;
let vectorEnv: LocalVectorEnv;

const handlers = {
  async open(): Promise<boolean> {
    const onActiveCopy = (index: number): void => {
      turn[0] = index;
      turn[1]++;
    };
    vectorEnv = await LocalVectorEnv.open({ ...(await loadEnv(source, module)), ...identity }, settings, {
      buffers,
      indices,
      onActiveCopy,
    });
    return vectorEnv.masked;
  },
  advance: async () => void (await vectorEnv.advance()),
  takeMetrics: () => vectorEnv.takeMetrics(),
  close: () => vectorEnv?.close(),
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
