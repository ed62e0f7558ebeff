import { algorithms } from "../algorithms/index.js";
import { messageOf, show, UsageError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import { VECTOR_ENV_DEFAULTS } from "../environment/vector-env.js";
import type { Occupancy } from "../evaluation/probes.js";
import type { AlgorithmName, Options, ResolvedOptions } from "../options/options.js";
import { optionGroups, parseOptions } from "../options/schema.js";
import type { PolicySpec } from "../policy/spec.js";
import { Layout } from "../spaces/layout.js";
import { fitToSize } from "./batch-size.js";

/** The defaults that all algorithms share. Each algorithm's file has the rest. */
export const COMMON_DEFAULTS = {
  algorithm: "ppo",
  seed: 1,
  stopAt: "none",
  preset: "none",
  envs: 16,
  gamma: 0.99,
  discountGradient: false,
  normalizeAdvantages: true,
  optimizer: "adam",
  entropyCoefficient: { from: 0.01, to: 0 },
  valueCoefficient: 0.5,
  maxGradientNorm: 0.5,
  hidden: [64, 64],
  memory: 0,
  memorySteps: 64,
  activation: "tanh",
  bias: true,
  std: 0.6,
  learnStd: true,
  scaleActions: true,
  normalizeObservations: true,
  normalizeRewards: true,
  poolSize: 16,
  poolShare: 0.3,
  anchor: 0.3,
  opponentShare: 1,
  randomOpening: 0,
  evalEvery: "auto",
  evalEpisodes: "auto",
  snapshots: 0,
  checkpointEvery: "auto",
  backend: "auto",
  threads: "auto",
  ...VECTOR_ENV_DEFAULTS,
} as const satisfies Options;

const TEXTBOOK: Options = {
  optimizer: "sgd",
  learningRate: 0.01,
  baseline: "none",
  normalizeAdvantages: false,
  entropyCoefficient: 0,
  maxGradientNorm: "none",
  anchor: 0,
  std: 1,
  scaleActions: false,
  normalizeObservations: false,
  normalizeRewards: false,
};

/** What the options depend on, besides the environment's definition. */
interface Circumstances {
  /** The policy that the run starts from. */
  readonly start?: PolicySpec;
  /** Whether the user has given an opponent. */
  readonly opposed?: boolean;
  /** By default every slot counts as filled. */
  readonly crowd?: Occupancy;
}

/** The user's options over the environment's tuned ones over the defaults. One that could have no effect is refused. */
export function resolveOptions(
  given: unknown,
  env: EnvDefinition,
  { start, opposed = false, crowd = { characters: env.agents ?? 1, length: 1 } }: Circumstances = {},
): ResolvedOptions {
  const own = parseOptions(given);
  const algorithm = own.algorithm ?? COMMON_DEFAULTS.algorithm;
  const beneath = own.preset === "textbook" ? textbookOptions(algorithm) : tunedOptions(env, algorithm);
  const task = parseOptions({ gamma: env.gamma, actionRepeat: env.actionRepeat });
  const options = overlay(
    COMMON_DEFAULTS,
    algorithms[algorithm].defaults,
    fittedDefaults(env, crowd, algorithm, { memory: start?.memory, ...beneath, ...own }),
    task,
    beneath,
    start ? inheritedOptions(start, own) : {},
    own,
  ) as ResolvedOptions;
  // Tuned options suit the number of copies that they were tuned with.
  Object.assign(options, fitToSize(options, own.envs === undefined ? { ...beneath, ...own } : own, env, crowd));
  if (start) for (const name of ["std", "initialParameters"] as const) delete options[name];
  if (options.initialParameters) {
    if (own.normalizeObservations) {
      throw new UsageError("Option initialParameters is for raw observations, so normalizeObservations must be off.");
    }
    options.normalizeObservations = false;
  }
  if (options.memory > 0 && new Layout(env.observationSpace).features) {
    throw new UsageError(
      "Option memory does not work with actionFeatures, whose network reads each action's row apart.",
    );
  }
  if (own.envs === undefined && typeof options.episodesPerUpdate === "number") {
    options.envs = Math.min(options.envs, options.episodesPerUpdate);
  }

  for (const name of Object.keys(options) as (keyof Options)[]) {
    const reason = whyUnused(name, options, env, opposed);
    if (reason && name in own) throw new UsageError(`Option ${name} would have no effect: ${reason}.`);
    if (reason) delete options[name];
  }
  return options;
}

/** The defaults that depend on the kind of environment and of network. */
function fittedDefaults(
  { players, agents, actionSpace }: EnvDefinition,
  { characters }: Occupancy,
  algorithm: AlgorithmName,
  { memory = 0, steps = 0 }: Options,
): Options {
  const usualSteps = algorithms[algorithm].defaults.steps ?? steps;
  const options: Options = {};
  // A batch should hold about as many decisions, however many characters take them.
  if (agents) options.envs = Math.max(2, Math.ceil(COMMON_DEFAULTS.envs / characters));
  if (players) options.steps = 1_000_000;
  if (new Layout(actionSpace).continuousSize === 0) {
    // Self-play that settles early never meets the moves that would beat it. Any other softmax that does so misses the
    // better way, but a longer run has more time to find it, and loses precision to a large bonus.
    const length = Math.max(1, steps / usualSteps);
    const from = players ? 0.1 : Math.max(COMMON_DEFAULTS.entropyCoefficient.from, 0.05 / length);
    options.entropyCoefficient = { from, to: 0 };
  }
  // The decisions of a sequence are much alike, so a minibatch needs several sequences.
  if (memory > 0 && algorithm === "ppo") options.minibatchSize = 512;
  return options;
}

/** Later layers win. The two ways to cut a batch are one setting, so either replaces the other. */
export function overlay(...layers: Options[]): Options {
  return layers.reduce((beneath, layer) => {
    if (layer.rolloutSteps && layer.episodesPerUpdate) {
      throw new UsageError("Options rolloutSteps and episodesPerUpdate are two ways to cut a batch: give one.");
    }
    const { rolloutSteps, episodesPerUpdate, ...rest } = beneath;
    return { ...(layer.rolloutSteps || layer.episodesPerUpdate ? rest : beneath), ...layer };
  }, {});
}

/** A run that starts from a policy has that policy's network. */
function inheritedOptions(start: PolicySpec, own: Options): Options {
  const { hidden, memory = 0, activation, bias, normalizeObservations, scaleActions, actionRepeat } = start;
  const fixed = {
    hidden,
    memory,
    activation,
    bias,
    normalizeObservations,
    scaleActions,
    std: undefined,
    initialParameters: undefined,
  };
  for (const [name, value] of Object.entries(fixed)) {
    if (!(name in own) || `${own[name as keyof Options]}` === `${value}`) continue;
    throw new UsageError(
      `Option ${name} is set by the policy that the run starts from${value === undefined ? "" : `, to ${show(value)}`}.`,
    );
  }
  return { ...fixed, actionRepeat };
}

function textbookOptions(algorithm: AlgorithmName): Options {
  return algorithm === "reinforce" ? { ...TEXTBOOK, episodesPerUpdate: 16 } : TEXTBOOK;
}

function tunedOptions({ name, tuned = {} }: EnvDefinition, algorithm: AlgorithmName): Options {
  try {
    refuseUnknownKeys(tuned, Object.keys(algorithms), "algorithm");
    const options = parseOptions(tuned[algorithm] ?? {});
    for (const option of Object.keys(options) as (keyof Options)[]) {
      const reason =
        option === "algorithm" || option === "preset" ? "only the user sets it" : whyForeign(option, algorithm);
      if (reason) throw new UsageError(`Option ${option} would have no effect: ${reason}.`);
    }
    return options;
  } catch (error) {
    throw new UsageError(`Environment "${name}", in tuned: ${messageOf(error)}`);
  }
}

function whyForeign(name: keyof Options, algorithm: AlgorithmName): string | undefined {
  if (name in COMMON_DEFAULTS || name === "episodesPerUpdate" || name in algorithms[algorithm].defaults) return;
  const owners = Object.entries(algorithms).filter(([, { defaults }]) => name in defaults);
  if (owners.length === 0) return;
  return `it belongs to ${owners.map(([owner]) => owner).join(" and ")}, and the algorithm is ${algorithm}`;
}

function whyUnused(
  name: keyof Options,
  options: ResolvedOptions,
  env: EnvDefinition,
  opposed: boolean,
): string | undefined {
  if (name === "memorySteps" && options.memory === 0) return "there is no memory";
  if (name in optionGroups.Games && seatsOf(env) === 1)
    return `it is for several players or agents, and "${env.name}" has one`;
  if (name === "opponentShare" && !opposed) return "no opponent is given";
  if (["poolSize", "poolShare", "anchor"].includes(name)) {
    if (env.competitive === false) return `"${env.name}" is not competitive`;
    if (opposed && options.opponentShare === 1) return "every episode is against the opponent. Lower opponentShare";
    if (name !== "poolSize" && options.poolSize === 0) return "poolSize is 0";
  }
  if (name === "valueCoefficient" && !algorithms[options.algorithm].usesCritic(options)) {
    return `with baseline "${options.baseline}" there is no critic`;
  }
  if (["std", "learnStd", "scaleActions"].includes(name) && new Layout(env.actionSpace).continuousSize === 0) {
    return `it is for continuous actions, and those of "${env.name}" are discrete`;
  }
  if (name === "std" && options.initialParameters) return "initialParameters holds log σ";
  return whyForeign(name, options.algorithm);
}
