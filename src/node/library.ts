// The library's functions, taught to find an environment by its module or its name.
import { fileURLToPath } from "node:url";
import { isRecord, UsageError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { Space, Unchecked } from "../spaces/spaces.js";
import { type EvaluateRequest, type Evaluation, evaluate as evaluateDefinition } from "../training/evaluate.js";
import { type TrainRequest, type TrainResult, train as trainDefinition } from "../training/train.js";
import { type EnvSource, loadEnv as loadSource } from "./load-env.js";

/** An environment as the command takes it. */
export interface EnvLocation {
  /** A module's URL or path, a built-in's name, an MDP's file, or `gym:` and an id. */
  env: URL | string;
  /** For a module that exports a function, or Gymnasium's keyword arguments. */
  envOptions?: Record<string, unknown>;
  /** For Gymnasium, the interpreter. */
  python?: string;
}

type Located<Request> = Request | (Omit<Request, "env"> & EnvLocation);

/** A definition that can run on `workers`. */
export function loadEnv(env: URL | string, settings: Omit<EnvLocation, "env"> = {}): Promise<EnvDefinition> {
  refuseUnknownKeys(settings, ["envOptions", "python"], "option");
  return loadSource(sourceOf({ ...settings, env }));
}

/**
 * Trains a policy.
 * @example const { policy } = await train({ env: cartpole(), algorithm: "ppo", steps: 100_000, seed: 1 });
 * @example await train({ env: new URL("./my-env.js", import.meta.url), workers: 4 });
 */
export async function train<O extends Space = Unchecked, A extends Space = Unchecked>(
  request: Located<TrainRequest<O, A>>,
): Promise<TrainResult<O, A>> {
  return trainDefinition(await withDefinition<TrainRequest<O, A>>(request));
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
  if (!isRecord(request as unknown)) return request as Request;
  const { env, envOptions, python, ...rest } = request as EnvLocation;
  if (typeof env === "string" || env instanceof URL)
    return { ...rest, env: await loadEnv(env, { envOptions, python }) } as Request;
  if (envOptions === undefined && python === undefined) return { ...rest, env } as Request;
  throw new UsageError("Options envOptions and python would have no effect: env is already a definition.");
}

function sourceOf({ env, envOptions = {}, python }: EnvLocation): EnvSource {
  return { env: env instanceof URL || env.startsWith("file:") ? fileURLToPath(env) : env, envOptions, python };
}
