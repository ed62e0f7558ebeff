// The library's functions, extended so that `env` may also be a module's path or a built-in's name.
import { mustBe, UsageError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import type { EnvDefinition } from "../environment/contract.js";
import { type EvaluateRequest, type Evaluation, evaluate as evaluateDefinition } from "../evaluation/evaluate.js";
import { requireRecord } from "../options/parse.js";
import type { Space, Unchecked } from "../spaces/spaces.js";
import {
  configureWithoutFolder,
  type TrainRequest,
  type TrainResult,
  train as trainDefinition,
  trainWithConfig,
} from "../training/train.js";
import { type EnvLocation, isLocation, sourceOf } from "./envs/env-source.js";
import { loadEnv as loadSource } from "./envs/load-env.js";
import type { PlayRequest } from "./pages/server.js";
import type { QueueRequest } from "./queue/remote.js";
import type { WorkerRequest } from "./queue/worker.js";
import type { RecordedResult } from "./runs/recorded.js";
import type { ResumeRequest } from "./runs/resumed.js";
import type { SweepRequest, SweepResult } from "./sweeps/sweep.js";

type Located<Request> = Request | (Omit<Request, "env"> & EnvLocation);
type NodeTrainOptions = QueueRequest & { /** A new or empty folder, to keep the run in. */ out?: string };

/** Loads an environment from a file, a built-in's name or Gymnasium. The result supports the option `workers`. */
export function loadEnv(env: URL | string, settings: Omit<EnvLocation, "env"> = {}): Promise<EnvDefinition> {
  refuseUnknownKeys(settings, ["envOptions", "python", "wrappers"], "option");
  return loadSource(sourceOf({ ...settings, env }));
}

/**
 * Trains a policy.
 * @example const { policy } = await train({ env: cartpole(), algorithm: "ppo", steps: 100_000, seed: 1 });
 * @example await train({ env: new URL("./my-env.js", import.meta.url), workers: 4 });
 */
export async function train<O extends Space = Unchecked, A extends Space = Unchecked>(
  request: Located<TrainRequest<O, A>> & NodeTrainOptions,
): Promise<TrainResult<O, A> & Partial<Pick<RecordedResult, "out" | "best">>> {
  const { out, queue, onNotice, ...rest } = await withDefinition<TrainRequest & NodeTrainOptions>(request);
  const source = isLocation(request.env) ? sourceOf(request as EnvLocation) : undefined;
  if (out === undefined && queue === undefined) return trainDefinition(rest);
  if (out === undefined) {
    const { withQueue } = await import("./queue/remote.js");
    return withQueue(await configureWithoutFolder(rest), source, { queue, onNotice }, trainWithConfig);
  }
  if (typeof out !== "string" || out === "") throw new UsageError(mustBe("out", out, "the path of a folder, as text"));
  const { trainInFolder } = await import("./runs/recorded.js");
  return trainInFolder({ ...rest, queue, onNotice }, source, out);
}

/**
 * Continues a run from its folder's last checkpoint. The result is bit-identical to an uninterrupted run.
 * @example await resume("runs/reach-1", { steps: 1_000_000 });
 */
export async function resume(
  folder: string,
  { env, ...rest }: Omit<ResumeRequest, "env"> & { env?: TrainRequest["env"] | URL | string } = {},
): Promise<RecordedResult> {
  if (typeof folder !== "string") throw new UsageError(mustBe("The run", folder, "the path of a folder, as text"));
  const { resumeInFolder } = await import("./runs/resumed.js");
  return resumeInFolder(folder, { ...rest, env: isLocation(env) ? sourceOf({ env }).env : env });
}

/**
 * Plays whole episodes with a policy, and reports their returns.
 * @example const { meanReturn } = await evaluate({ policy, env: cartpole(), episodes: 100, seed: 2 });
 */
export async function evaluate<O extends Space = Unchecked, A extends Space = Unchecked>(
  request: Located<EvaluateRequest<O, A>>,
): Promise<Evaluation> {
  return evaluateDefinition(await withDefinition<EvaluateRequest<O, A>>(request));
}

async function withDefinition<Request>(request: Located<Request>): Promise<Request> {
  requireRecord("The argument", request, "{ env, …options }");
  const { env, envOptions, python, wrappers, ...rest } = request as EnvLocation;
  if (isLocation(env)) return { ...rest, env: await loadEnv(env, { envOptions, python, wrappers }) } as Request;
  if ((envOptions ?? python ?? wrappers) === undefined) return { ...rest, env } as Request;
  throw new UsageError("Options envOptions, python and wrappers would have no effect: env is already a definition.");
}

/**
 * Trains a grid or a random search of options on several seeds, and ranks them.
 * @example await sweep({ env: "cartpole", grid: { gamma: [0.9, 0.99] }, seeds: 5, out: "sweeps/gamma" });
 */
export async function sweep(request: SweepRequest): Promise<SweepResult> {
  return (await import("./sweeps/sweep.js")).sweep(request);
}

/** Starts a worker, which runs jobs from a queue until it is closed. */
export async function startWorker(request: WorkerRequest): Promise<{ close(): Promise<void> }> {
  return (await import("./queue/worker.js")).startWorker(request);
}

/** Serves the playground on loopback, until it is closed. */
export async function play(request: Partial<PlayRequest> = {}): Promise<{ url: string; close(): Promise<void> }> {
  return (await import("./pages/server.js")).serve(request);
}
