// The one schema of the options, which the library, option files, flags and the reference page share.
import { isRecord, mustBe, UsageError } from "../base/errors.js";
import { didYouMean, refuseUnknownKeys } from "../base/spelling.js";
import {
  anyNumber,
  flag,
  fraction,
  listOf,
  nonNegative,
  number,
  type OptionType,
  oneOf,
  orWord,
  positive,
  schedule,
  whole,
} from "./option-types.js";
import type { Options } from "./options.js";

interface OptionEntry {
  readonly kind: OptionType;
  readonly help: string;
}

export const seedType: OptionType = whole(0);
export const envsType: OptionType = whole(1, 65_536);
const limit = orWord("none", schedule(positive, nonNegative));

export const optionGroups = {
  Run: {
    algorithm: { kind: oneOf("ppo", "a2c", "reinforce"), help: "The method" },
    steps: { kind: whole(1), help: "How many decisions to train for; the last batch is finished" },
    seed: { kind: seedType, help: "The same seed gives the same run" },
    stopAt: { kind: orWord("none", anyNumber), help: "Stop when the last 100 episodes have this mean return" },
    preset: {
      kind: oneOf("textbook", "none"),
      help: "textbook: plain gradient ascent, with no normalising, clipping, baseline or tuned options",
    },
  },
  Batch: {
    envs: { kind: envsType, help: "Copies of the environment that play side by side" },
    rolloutSteps: { kind: whole(1), help: "Steps that each copy takes for a batch" },
    episodesPerUpdate: {
      kind: orWord("auto", whole(1)),
      help: "Make each batch this many whole episodes instead; auto is 16: more if they are short, fewer if they are huge",
    },
    epochs: { kind: whole(1), help: "Passes over each batch" },
    minibatchSize: { kind: whole(1), help: "The most decisions in one gradient step" },
  },
  Estimator: {
    gamma: { kind: schedule(fraction), help: "The discount" },
    lambda: { kind: schedule(fraction), help: "GAE's trade of bias (0) against variance (1)" },
    returns: {
      kind: oneOf("to-go", "total"),
      help: "Credit an action with the rewards after it, or with the whole return",
    },
    baseline: {
      kind: oneOf("value", "mean", "none"),
      help: "Subtract a learned value, or the mean of the other episodes",
    },
    discountGradient: { kind: flag, help: "Weight step t by gamma^t, for the true gradient of the discounted return" },
    normalizeAdvantages: { kind: flag, help: "Centre each batch's weights, and divide them by their recent spread" },
  },
  Update: {
    optimizer: { kind: oneOf("adam", "sgd"), help: "Adam, or plain gradient ascent" },
    learningRate: { kind: schedule(nonNegative), help: "The size of a step" },
    clipRange: { kind: limit, help: "How far an action's probability may move in one update, as a ratio" },
    targetKl: { kind: limit, help: "End an update once a minibatch's approximate KL passes this" },
    entropyCoefficient: { kind: schedule(nonNegative), help: "The bonus for keeping choices open" },
    valueCoefficient: { kind: schedule(nonNegative), help: "The weight of the critic's loss" },
    maxGradientNorm: { kind: limit, help: "Shorten any gradient that is longer than this" },
  },
  Policy: {
    hidden: {
      kind: listOf(whole(1), 64, 'a list of up to 64 layer widths, such as 64,64, or "none"', "n,n…|none"),
      help: "The widths of the hidden layers; none is a linear policy, or a table",
    },
    memory: { kind: whole(0, 4096), help: "The size of a recurrent state, a GRU after the hidden layers; 0 is none" },
    memorySteps: { kind: whole(1, 4096), help: "With memory, the most decisions that a gradient flows back through" },
    activation: { kind: oneOf("tanh", "relu"), help: "The function after each hidden layer" },
    bias: { kind: flag, help: "Give each layer a bias" },
    actionRepeat: { kind: whole(1), help: "Hold each action for this many calls of step, and add up their rewards" },
    initialParameters: {
      kind: listOf(anyNumber, Infinity, "a flat list of numbers", "x,x…"),
      help: "The policy's parameters at the start, layer by layer; this turns normalizeObservations off",
    },
    std: {
      kind: number("a number from 0.0001 to 10000", (value) => value >= 1e-4 && value <= 1e4),
      help: "The starting standard deviation of continuous actions",
    },
    learnStd: { kind: flag, help: "Learn that standard deviation" },
    scaleActions: { kind: flag, help: "Map the range -1 to 1 onto the bounds of continuous actions" },
    normalizeObservations: { kind: flag, help: "Standardise each number of an observation" },
    normalizeRewards: { kind: flag, help: "Learn values and advantages in units of the returns' spread" },
  },
  Games: {
    poolSize: { kind: whole(0, 100), help: "The most past selves that are kept as opponents in a competitive game" },
    poolShare: { kind: fraction, help: "The share of self-play episodes that are against a past self" },
    anchor: { kind: nonNegative, help: "The pull toward the latest past self, which keeps self-play from circling" },
    opponentShare: { kind: fraction, help: "With an opponent of your own, the share of episodes against it" },
    randomOpening: {
      kind: whole(0),
      help: "Open each episode with up to this many random moves, which are not learned from",
    },
  },
  Folder: {
    evalEvery: {
      kind: orWord("none", orWord("auto", whole(1))),
      help: "Steps between the evaluations that pick the best policy; auto is up to ten times a run",
    },
    evalEpisodes: {
      kind: orWord("auto", whole(1, 1e6)),
      help: "Episodes in each; auto is 10, or more if they are short",
    },
    snapshots: { kind: whole(0, 1000), help: "Keep this many policies from even marks along the run" },
    checkpointEvery: {
      kind: orWord("auto", nonNegative),
      help: "Seconds between checkpoints; auto is 2, or more if they are slow to write",
    },
  },
  Machine: {
    backend: {
      kind: oneOf("auto", "portable", "fma", "blas"),
      help: "The kernels: portable gives the same bits everywhere, fma is faster, and blas faster still where one is installed",
    },
    threads: {
      kind: orWord("auto", whole(1)),
      help: "Threads for learning, of which at most 8 are used; auto is one for each core",
    },
    workers: {
      kind: whole(0, 256),
      help: "Threads that run the copies of a costly environment, or Python processes for Gymnasium",
    },
    stepTimeout: {
      kind: orWord(
        "none",
        number("a number of seconds from 0.001 to 1000000", (value) => value >= 1e-3 && value <= 1e6),
      ),
      help: "Fail if a step or reset takes more seconds than this",
    },
  },
} satisfies Record<string, { [Name in keyof Options]: OptionEntry }>;

export const optionEntries: Record<keyof Options, OptionEntry> = Object.assign({}, ...Object.values(optionGroups));

/** Checks one value, which may be text as a person typed it. */
export function parseValue<Value>(name: string, kind: OptionType, value: unknown): Value {
  const result = kind.schema.safeParse(value);
  if (result.success) return result.data as Value;
  throw new UsageError(mustBe(`Option ${name}`, value, kind.expected));
}

/** Checks each option by itself. An option that is `undefined` is left out. */
export function parseOptions(given: unknown): Options {
  if (!isRecord(given)) throw new UsageError(mustBe("The set of options", given, "a record such as { steps: 100000 }"));
  const options: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(given)) {
    if (!Object.hasOwn(optionEntries, name)) {
      const hint = didYouMean(name, Object.keys(optionEntries));
      throw new UsageError(`Unknown option "${name}".${hint || (isRecord(value) ? " Options are not nested." : "")}`);
    }
    if (value !== undefined) options[name] = parseValue(name, optionEntries[name as keyof Options].kind, value);
  }
  return options;
}

/** Reads settings by a table of their kinds and defaults, and refuses any other. `what` names one in a complaint. */
export function parseSettings<Settings extends object>(
  what: string,
  given: Partial<Settings>,
  table: { [Name in keyof Settings]: [kind: OptionType | undefined, otherwise: Settings[Name]] },
): Settings {
  if (!isRecord(given as unknown)) throw new UsageError(mustBe(`The set of ${what}s`, given, "an object"));
  refuseUnknownKeys(given, Object.keys(table), what);
  const entries = (Object.keys(table) as (keyof Settings & string)[]).map((name) => {
    const [kind, otherwise] = table[name];
    const value = given[name];
    return [name, value === undefined ? otherwise : kind ? parseValue(name, kind, value) : value];
  });
  return Object.fromEntries(entries);
}
