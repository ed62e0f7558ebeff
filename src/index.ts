// `policygrad`: the library, as a browser gets it. Node gets `node/index.ts`, which adds to it.

export { type Agent, type AgentRequest, createAgent } from "./agent/agent.js";
export type { Episode } from "./agent/episodes.js";
export { EnvironmentError, UsageError } from "./base/errors.js";
export type { Random } from "./base/random.js";
export { type CheckResult, check, type Finding } from "./checker/check.js";
export { type CompareRequest, type Comparison, compare } from "./comparison/compare.js";
export {
  defineEnv,
  type Env,
  type EnvDefinition,
  type GameEnv,
  type StepResult,
  type WorldEnv,
} from "./environment/contract.js";
export { generalizedAdvantages, standardize } from "./estimators/advantages.js";
export { meanBaselines, subtract } from "./estimators/baselines.js";
export { discountWeights, estimateObjective, rewardToGo, wholeReturn } from "./estimators/returns.js";
export type { Estimator, Trajectory } from "./estimators/trajectory.js";
export { type EvaluateRequest, type Evaluation, evaluate } from "./evaluation/evaluate.js";
export type { Rule } from "./evaluation/players.js";
export { exportModule, exportOnnx } from "./export/index.js";
export type { Options, ResolvedOptions, Schedule } from "./options/options.js";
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
  type Entities,
  entities,
  type Grid,
  grid,
  type Image,
  image,
  type Mask,
  type MultiBinary,
  type MultiDiscrete,
  multiBinary,
  multiDiscrete,
  type Observation,
  type Pointer,
  pointer,
  type Space,
} from "./spaces/spaces.js";
export { type PolicySolution, solvePolicy } from "./tabular/bellman.js";
export { exactAscent, exactGradient } from "./tabular/gradient.js";
export { dynamicsLogProbability } from "./tabular/likelihood.js";
export { defineMdp, type Mdp } from "./tabular/mdp.js";
export type { MdpDefinition } from "./tabular/model.js";
export { type OptimalSolution, solveOptimal } from "./tabular/optimal.js";
export { softmaxTable, type TabularPolicy } from "./tabular/policies.js";
export { type QLearningRequest, qLearning } from "./tabular/q-learning.js";
export type { Report } from "./training/progress.js";
export { type TrainRequest, type TrainResult, train } from "./training/train.js";
