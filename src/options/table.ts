// Declares every option of a run. The option types, the defaults, the flags and `docs/options.md` all come from here.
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

/** The facts about a run that decide whether an option has any effect on it. */
export interface RunFacts {
  readonly envName: string;
  readonly seats: number;
  readonly competitive?: boolean;
  readonly hasContinuousActions: boolean;
  /** The types of the observation's parts. */
  readonly observed: readonly string[];
  readonly hasOpponent: boolean;
  readonly hasCritic: boolean;
  // The rest are the values of the options with the same names.
  readonly baseline?: string;
  readonly memory: number;
  readonly initialParameters?: readonly number[];
  readonly poolSize?: number;
  readonly opponentShare?: number;
}

/** Returns the reason why an option has no effect on a run, or false if it has one. */
type WhyUnused = (run: RunFacts) => string | false;

export interface OptionEntry<Value = unknown, Default = unknown> {
  readonly type: OptionType<Value>;
  /** The default for all algorithms, unless an algorithm's `defaults` has its own. */
  readonly default: Default;
  readonly help: string;
  /** Whether the option is part of the policy's network, and so is stored in a policy file. */
  readonly network?: true;
  readonly whyUnused?: WhyUnused;
}

type Extras = Pick<OptionEntry, "network" | "whyUnused">;

function option<Value, const Default extends NoInfer<Value> | undefined, Extra extends Extras>(
  type: OptionType<Value>,
  defaultValue: Default,
  help: string,
  extra?: Extra,
): OptionEntry<Value, Default> & Extra {
  return { type, default: defaultValue, help, ...(extra as Extra) };
}

/** The option has no common default. It applies to the algorithms that have a default for it. */
const BY_ALGORITHM = undefined;

export const seedType: OptionType<number> = whole(0);
export const envsType: OptionType<number> = whole(1, 65_536);
const countOrAuto = orWord("auto", whole(1));
const limit = orWord("none", schedule(positive, nonNegative));
const layerWidths = listOf(whole(1), 64, 'a list of up to 64 layer widths, such as 64,64, or "none"', "n,n…|none");
const vectorWidth = {
  ...number("a multiple of 4, from 4 to 4096", (value) => value % 4 === 0 && value >= 4 && value <= 4096),
  placeholder: "n",
};
const entityWidths = listOf(
  vectorWidth,
  64,
  "a list of 1 to 64 layer widths that are multiples of 4, such as 64,64",
  "n,n…",
  1,
);
const standardDeviation = number("a number from 0.0001 to 10000", (value) => value >= 1e-4 && value <= 1e4);
const timeout = number("a number of seconds from 0.001 to 1000000", (value) => value >= 1e-3 && value <= 1e6);

const needsContinuousActions: WhyUnused = (run) =>
  !run.hasContinuousActions && `it is for continuous actions, and those of "${run.envName}" are discrete`;
const needsObserved =
  (...types: string[]): WhyUnused =>
  (run) =>
    !types.some((type) => run.observed.includes(type)) &&
    `it is for an observation with ${types.join(" or ")}, and that of "${run.envName}" has none`;
const needsSeats: WhyUnused = (run) =>
  run.seats === 1 && `it is for several players or agents, and "${run.envName}" has one`;
const needsSelfPlay: WhyUnused = (run) =>
  needsSeats(run) ||
  (run.competitive === false && `"${run.envName}" is not competitive`) ||
  (run.hasOpponent && run.opponentShare === 1 && "every episode is against the opponent. Lower opponentShare");
const needsPool: WhyUnused = (run) => needsSelfPlay(run) || (run.poolSize === 0 && "poolSize is 0");

const Run = {
  algorithm: option(oneOf("ppo", "a2c", "reinforce"), "ppo", "The method"),
  steps: option(whole(1), BY_ALGORITHM, "How many decisions to train for; the last batch is finished"),
  seed: option(seedType, 1, "The same seed gives the same run"),
  stopAt: option(orWord("none", anyNumber), "none", "Stop when the last 100 episodes have this mean return"),
  preset: option(
    oneOf("textbook", "none"),
    "none",
    "textbook: plain gradient ascent, with no normalising, clipping, baseline or tuned options",
  ),
};

const Batch = {
  envs: option(envsType, 16, "Copies of the environment that play side by side"),
  rolloutSteps: option(whole(1), BY_ALGORITHM, "Steps that each copy takes for a batch"),
  episodesPerUpdate: option(
    countOrAuto,
    BY_ALGORITHM,
    "Make each batch this many whole episodes instead; auto is 16: more if they are short, fewer if they are huge",
  ),
  epochs: option(whole(1), BY_ALGORITHM, "Passes over each batch"),
  minibatchSize: option(whole(1), BY_ALGORITHM, "The most decisions in one gradient step"),
};

const Estimator = {
  gamma: option(schedule(fraction), 0.99, "The discount"),
  lambda: option(schedule(fraction), BY_ALGORITHM, "GAE's trade of bias (0) against variance (1)"),
  returns: option(
    oneOf("to-go", "total"),
    BY_ALGORITHM,
    "Credit an action with the rewards after it, or with the whole return",
  ),
  baseline: option(
    oneOf("value", "mean", "none"),
    BY_ALGORITHM,
    "Subtract a learned value, or the mean of the other episodes",
  ),
  discountGradient: option(flag, false, "Weight step t by gamma^t, for the true gradient of the discounted return"),
  normalizeAdvantages: option(flag, true, "Centre each batch's weights, and divide them by their recent spread"),
};

const Update = {
  optimizer: option(oneOf("adam", "sgd"), "adam", "Adam, or plain gradient ascent"),
  learningRate: option(schedule(nonNegative), BY_ALGORITHM, "The size of a step"),
  clipRange: option(limit, BY_ALGORITHM, "How far an action's probability may move in one update, as a ratio"),
  targetKl: option(limit, BY_ALGORITHM, "End an update once a minibatch's approximate KL passes this"),
  entropyCoefficient: option(schedule(nonNegative), { from: 0.01, to: 0 }, "The bonus for keeping choices open"),
  valueCoefficient: option(schedule(nonNegative), 0.5, "The weight of the critic's loss", {
    whyUnused: (run) => !run.hasCritic && `with baseline "${run.baseline}" there is no critic`,
  }),
  maxGradientNorm: option(limit, 0.5, "Shorten any gradient that is longer than this"),
};

const Policy = {
  hidden: option(layerWidths, [64, 64], "The widths of the hidden layers; none is a linear policy, or a table", {
    network: true,
  }),
  memory: option(whole(0, 4096), 0, "The size of a recurrent state, a GRU after the hidden layers; 0 is none", {
    network: true,
  }),
  memorySteps: option(whole(1, 4096), 64, "With memory, the most decisions that a gradient flows back through", {
    whyUnused: (run) => run.memory === 0 && "there is no memory",
  }),
  activation: option(oneOf("tanh", "relu"), "tanh", "The function after each hidden layer", { network: true }),
  bias: option(flag, true, "Give each layer a bias", { network: true }),
  actionRepeat: option(whole(1), 1, "Hold each action for this many calls of step, and add up their rewards", {
    network: true,
  }),
  initialParameters: option(
    listOf(anyNumber, Infinity, "a flat list of numbers", "x,x…"),
    undefined,
    "The policy's parameters at the start, layer by layer; this turns normalizeObservations off",
  ),
  std: option(standardDeviation, 0.6, "The starting standard deviation of continuous actions", {
    whyUnused: (run) =>
      needsContinuousActions(run) || (run.initialParameters !== undefined && "initialParameters holds log σ"),
  }),
  learnStd: option(flag, true, "Learn that standard deviation", { whyUnused: needsContinuousActions }),
  scaleActions: option(flag, true, "Map the range -1 to 1 onto the bounds of continuous actions", {
    network: true,
    whyUnused: needsContinuousActions,
  }),
  normalizeObservations: option(flag, true, "Standardise each number of an observation", { network: true }),
  normalizeRewards: option(flag, true, "Learn values and advantages in units of the returns' spread"),
};

const Encoders = {
  channels: option(vectorWidth, 16, "The channels of each convolution; an image has twice as many after its first", {
    network: true,
    whyUnused: needsObserved("grid", "image"),
  }),
  convolutions: option(whole(0, 64), 3, "Residual convolutions on a grid; each lets a cell see one cell further", {
    network: true,
    whyUnused: needsObserved("grid"),
  }),
  frames: option(
    whole(1, 16),
    2,
    "How many of the latest frames of an image the policy sees, so that it can tell motion",
    {
      network: true,
      whyUnused: needsObserved("image"),
    },
  ),
  entityHidden: option(entityWidths, [64, 64], "The widths of the layers that each item of a list passes through", {
    network: true,
    whyUnused: needsObserved("entities"),
  }),
  attention: option(
    whole(0, 16),
    0,
    "Heads of self-attention, with which the items of a list see each other; 0 is none",
    {
      network: true,
      whyUnused: needsObserved("entities"),
    },
  ),
};

const Games = {
  poolSize: option(whole(0, 100), 16, "The most past selves that are kept as opponents in a competitive game", {
    whyUnused: needsSelfPlay,
  }),
  poolShare: option(fraction, 0.3, "The share of self-play episodes that are against a past self", {
    whyUnused: needsPool,
  }),
  anchor: option(nonNegative, 0.3, "The pull toward the latest past self, which keeps self-play from circling", {
    whyUnused: needsPool,
  }),
  opponentShare: option(fraction, 1, "With an opponent of your own, the share of episodes against it", {
    whyUnused: (run) => needsSeats(run) || (!run.hasOpponent && "no opponent is given"),
  }),
  randomOpening: option(
    whole(0),
    0,
    "Open each episode with up to this many random moves, which are not learned from",
    { whyUnused: needsSeats },
  ),
};

const Folder = {
  evalEvery: option(
    orWord("none", countOrAuto),
    "auto",
    "Steps between the evaluations that pick the best policy; auto is up to ten times a run",
  ),
  evalEpisodes: option(
    orWord("auto", whole(1, 1e6)),
    "auto",
    "Episodes in each; auto is 10, or more if they are short",
  ),
  snapshots: option(whole(0, 1000), 0, "Keep this many policies from even marks along the run"),
  checkpointEvery: option(
    orWord("auto", nonNegative),
    "auto",
    "Seconds between checkpoints; auto is 2, or more if they are slow to write",
  ),
};

const Machine = {
  backend: option(
    oneOf("auto", "portable", "fma", "native", "blas"),
    "auto",
    "The kernels: portable gives the same bits everywhere, fma is faster, native is fma as x86-64 code and the fastest, and blas uses an installed BLAS",
  ),
  threads: option(
    countOrAuto,
    "auto",
    "Threads for learning and collecting, of which at most 8 are used; auto is one for each core",
  ),
  workers: option(
    whole(0, 256),
    0,
    "Threads that run the copies of a costly environment, or Python processes for Gymnasium",
  ),
  stepTimeout: option(orWord("none", timeout), 30, "Fail if a step or reset takes more seconds than this"),
};

/** The options under the headings of the help text. */
export const optionGroups = { Run, Batch, Estimator, Update, Policy, Encoders, Games, Folder, Machine };
export const optionEntries = {
  ...Run,
  ...Batch,
  ...Estimator,
  ...Update,
  ...Policy,
  ...Encoders,
  ...Games,
  ...Folder,
  ...Machine,
};

export type OptionTable = typeof optionEntries;
type Name = keyof OptionTable;
/** The names of the options whose entries match `Shape`. */
export type OptionsWith<Shape> = { [N in Name]: OptionTable[N] extends Shape ? N : never }[Name];

const entries: [string, OptionEntry][] = Object.entries(optionEntries);

export const COMMON_DEFAULTS = Object.fromEntries(
  entries.flatMap(([name, entry]) => (entry.default === undefined ? [] : [[name, entry.default]])),
) as { readonly [N in Exclude<Name, OptionsWith<{ default: undefined }>>]: OptionTable[N]["default"] };

type NetworkOption = OptionsWith<{ network: true }>;
export const NETWORK_OPTIONS = entries.filter(([, entry]) => entry.network).map(([name]) => name as NetworkOption);
