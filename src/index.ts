// `policygrad`: the library, as a browser gets it. Node gets `node/index.ts`, which adds to it.
export { EnvironmentError, UsageError } from "./base/errors.js";
export type { Options, ResolvedOptions, Schedule } from "./base/options.js";
export type { Random } from "./base/random.js";
export { defineEnv, type Env, type EnvDefinition, type StepResult } from "./environment/contract.js";
export * from "./runtime.js";
export {
  type Action,
  type ActionFeatures,
  actionFeatures,
  type Box,
  box,
  type Dict,
  type Discrete,
  dict,
  discrete,
  type Mask,
  type MultiBinary,
  type MultiDiscrete,
  multiBinary,
  multiDiscrete,
  type Observation,
  type Space,
} from "./spaces/spaces.js";
export { type EvaluateRequest, type Evaluation, evaluate } from "./training/evaluate.js";
export type { Rule } from "./training/players.js";
export type { Report } from "./training/progress.js";
export { type TrainRequest, type TrainResult, train } from "./training/train.js";
