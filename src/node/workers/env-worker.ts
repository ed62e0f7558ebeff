// A worker thread that runs some of the copies. Data goes through shared memory, and messages only synchronise.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf, PolicygradError } from "../../base/errors.js";
import { LocalVectorEnv } from "../../environment/local-vector-env.js";
import { loadEnv } from "../envs/load-env.js";
import type { EnvRequest, EnvWorkerData } from "../envs/worker-vector-env.js";
import { provideOwnPackage } from "../modules/own-package.js";

provideOwnPackage(() => import("../index.js"));

const { source, module, overrides, settings, buffers, indices, heartbeat } = workerData as EnvWorkerData;
const port = parentPort as MessagePort;
let vectorEnv: LocalVectorEnv;

const handlers: Record<EnvRequest, () => unknown> = {
  async open(): Promise<boolean> {
    const onActiveCopy = (index: number): void => {
      heartbeat[0] = index;
      heartbeat[1]++;
    };
    const definition = { ...(await loadEnv(source, module)), ...overrides };
    vectorEnv = await LocalVectorEnv.open(definition, settings, { buffers, indices, onActiveCopy });
    return vectorEnv.masked;
  },
  advance: async () => void (await vectorEnv.advance()),
  takeMetrics: () => vectorEnv.takeMetrics(),
  close: () => vectorEnv?.close(),
};

port.on("message", async (request: EnvRequest) => {
  try {
    port.postMessage({ value: await handlers[request]() });
  } catch (error) {
    const cause = error instanceof PolicygradError ? error.cause : error;
    // Only the message and the stack are sent, since the user's error may hold values that cannot be cloned.
    const clone = cause instanceof Error ? Object.assign(new Error(cause.message), { stack: cause.stack }) : undefined;
    port.postMessage({ message: messageOf(error), cause: clone });
  }
});
