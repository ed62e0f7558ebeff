import { algorithms } from "../algorithms/index.js";
import { messageOf, show, UsageError } from "../base/errors.js";
import { refuseUnknownKeys } from "../base/spelling.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import type { Occupancy } from "../evaluation/probes.js";
import type { AlgorithmName, Options, ResolvedOptions } from "../options/options.js";
import { parseOptions } from "../options/parse.js";
import { COMMON_DEFAULTS, NETWORK_OPTIONS, type OptionEntry, optionEntries, type RunFacts } from "../options/table.js";
import type { PolicySpec } from "../policy/spec.js";
import { layOut } from "../spaces/layout.js";
import { scaleToBatchSize } from "./batch-size.js";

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

/**
 * With a grid, an image or a list, few observations ever repeat. More epochs then only fit their noise, and the
 * critic, which generalises well, is a better guide than many steps of rewards.
 */
const PPO_WITH_ENCODERS: Options = {
  epochs: 2,
  minibatchSize: 256,
  lambda: 0.8,
  learningRate: { from: 3e-3, to: 0 },
  valueCoefficient: 1,
};

/** With a large screen, rollouts are shortened until a batch has about this many bytes of images. */
const BATCH_PIXELS = 2 ** 29;

/** What the options depend on, besides the environment's definition. */
interface ResolveContext {
  /** The policy that the run starts from. */
  readonly start?: PolicySpec;
  /** Whether the user has given an opponent. */
  readonly hasOpponent?: boolean;
  /** The measured number of characters and episode length. By default, every slot counts as having a character. */
  readonly occupancy?: Occupancy;
}

/** Merges the defaults, the tuned options and the user's, in rising priority. Throws if a user's option has no effect. */
export function resolveOptions(
  given: unknown,
  env: EnvDefinition,
  { start, hasOpponent = false, occupancy = { characters: env.agents ?? 1, length: 1 } }: ResolveContext = {},
): ResolvedOptions {
  const own = parseOptions(given);
  const algorithm = own.algorithm ?? COMMON_DEFAULTS.algorithm;
  const preset = own.preset === "textbook" ? textbookOptions(algorithm) : tunedOptions(env, algorithm);
  const task = parseOptions({ gamma: env.gamma, actionRepeat: env.actionRepeat });
  const options = mergeOptions(
    COMMON_DEFAULTS,
    algorithms[algorithm].defaults,
    taskDefaults(env, occupancy, algorithm, { memory: start?.memory, frames: start?.frames, ...preset, ...own }),
    task,
    preset,
    start ? inheritedOptions(start, own) : {},
    own,
  ) as ResolvedOptions;
  // Tuned options assume their own number of copies, so they are scaled only if the user has set `envs`.
  const fixed = own.envs === undefined ? { ...preset, ...own } : own;
  Object.assign(options, scaleToBatchSize(options, fixed, env, occupancy));
  if (start) for (const name of ["std", "initialParameters"] as const) delete options[name];
  if (options.initialParameters) {
    if (own.normalizeObservations) {
      throw new UsageError("Option initialParameters is for raw observations, so normalizeObservations must be off.");
    }
    options.normalizeObservations = false;
  }
  if (options.memory > 0 && layOut(env).observation.features) {
    throw new UsageError(
      "Option memory does not work with actionFeatures, whose network reads each action's row apart.",
    );
  }
  if (own.envs === undefined && typeof options.episodesPerUpdate === "number") {
    options.envs = Math.min(options.envs, options.episodesPerUpdate);
  }

  const facts: RunFacts = {
    ...options,
    envName: env.name,
    seats: seatsOf(env),
    competitive: env.competitive,
    hasContinuousActions: layOut(env).action.continuousSize > 0,
    observed: layOut(env).observation.parts.map(({ space }) => space.type),
    hasOpponent,
    hasCritic: algorithms[algorithm].usesCritic(options),
  };
  for (const name of Object.keys(options) as (keyof Options)[]) {
    const entry: OptionEntry = optionEntries[name];
    const reason = entry.whyUnused?.(facts) || whyWrongAlgorithm(name, algorithm);
    if (reason && name in own) throw new UsageError(`Option ${name} would have no effect: ${reason}.`);
    if (reason) delete options[name];
  }
  return options;
}

/** The defaults that depend on the kind of environment and of network. */
function taskDefaults(
  env: EnvDefinition,
  { characters }: Occupancy,
  algorithm: AlgorithmName,
  { memory = 0, steps = 0, envs, frames = COMMON_DEFAULTS.frames }: Options,
): Options {
  const { players, agents } = env;
  const { observation, action } = layOut(env);
  const encoded = observation.structured.length > 0;
  const usualSteps = algorithms[algorithm].defaults.steps ?? steps;
  const options: Options = encoded && algorithm === "ppo" ? { ...PPO_WITH_ENCODERS } : {};
  // More characters get fewer copies, so that a batch has about the same number of decisions.
  if (agents) options.envs = Math.max(2, Math.ceil(COMMON_DEFAULTS.envs / characters));
  if (players) options.steps = 1_000_000;
  // Encoders have more to learn. A list's costs a fifth of a convolution's for each step.
  const hasCells = observation.structured.some(({ space }) => space.type !== "entities");
  if (encoded) options.steps = hasCells ? (players ? 5e6 : 1e6) : 4e6;
  // The units of a list's encoder are never negative, so their maxima are large enough to saturate tanh.
  if (observation.structured.some(({ space }) => space.type === "entities")) options.activation = "relu";
  const { rolloutSteps = 0 } = algorithms[algorithm].defaults as Options;
  const bytesPerStep = (envs ?? options.envs ?? COMMON_DEFAULTS.envs) * characters * frames * observation.frameSize;
  if (rolloutSteps * bytesPerStep > BATCH_PIXELS) options.rolloutSteps = Math.ceil(BATCH_PIXELS / bytesPerStep);
  if (action.continuousSize === 0) {
    // Discrete actions need a larger entropy bonus. In self-play, a policy that converges early never sees the moves that
    // would beat it. In other tasks it misses better actions, but there the bonus shrinks as `steps` grows, because a
    // long run has more time to explore and a large bonus makes the final policy less precise.
    const length = Math.max(1, (steps || (options.steps ?? 0)) / usualSteps);
    const from = players ? 0.1 : Math.max(COMMON_DEFAULTS.entropyCoefficient.from, 0.05 / length);
    // A large network soon masters the few lines that it plays, so in self-play it must go on meeting new ones.
    options.entropyCoefficient = players && encoded ? { from: 0.2, to: 0.03 } : { from, to: 0 };
  }
  // The decisions of one sequence are strongly correlated, so a minibatch needs several sequences.
  if (memory > 0 && algorithm === "ppo") options.minibatchSize = 512;
  return options;
}

/** Later layers override earlier ones. `rolloutSteps` and `episodesPerUpdate` are alternatives, so each replaces both. */
export function mergeOptions(...layers: Options[]): Options {
  return layers.reduce((merged, layer) => {
    if (layer.rolloutSteps && layer.episodesPerUpdate) {
      throw new UsageError("Options rolloutSteps and episodesPerUpdate are two ways to cut a batch: give one.");
    }
    const { rolloutSteps, episodesPerUpdate, ...rest } = merged;
    return { ...(layer.rolloutSteps || layer.episodesPerUpdate ? rest : merged), ...layer };
  }, {});
}

/** Returns the options that a run takes from its starting policy. Throws if the user's options contradict them. */
function inheritedOptions(start: PolicySpec, own: Options): Options {
  const spec = { ...start, memory: start.memory ?? 0 };
  // Of the network's options, only `actionRepeat` may be changed.
  const { actionRepeat, ...network }: Options = Object.fromEntries(NETWORK_OPTIONS.map((name) => [name, spec[name]]));
  const fixed = { ...network, std: undefined, initialParameters: undefined };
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
        option === "algorithm" || option === "preset" ? "only the user sets it" : whyWrongAlgorithm(option, algorithm);
      if (reason) throw new UsageError(`Option ${option} would have no effect: ${reason}.`);
    }
    return options;
  } catch (error) {
    throw new UsageError(`Environment "${name}", in tuned: ${messageOf(error)}`);
  }
}

/** Returns an explanation if only other algorithms use the option. */
function whyWrongAlgorithm(name: keyof Options, algorithm: AlgorithmName): string | undefined {
  if (name in COMMON_DEFAULTS || name === "episodesPerUpdate" || name in algorithms[algorithm].defaults) return;
  const owners = Object.entries(algorithms).filter(([, { defaults }]) => name in defaults);
  if (owners.length === 0) return;
  return `it belongs to ${owners.map(([owner]) => owner).join(" and ")}, and the algorithm is ${algorithm}`;
}
