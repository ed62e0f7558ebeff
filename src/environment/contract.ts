import { EnvironmentError, isRecord, messageOf, mustBe, show, UsageError } from "../base/errors.js";
import type { Random } from "../base/random.js";
import { closestName } from "../base/spelling.js";
import type { AlgorithmName, Options } from "../options/options.js";
import { layOut, type Spaces } from "../spaces/layout.js";
import { type Action, checkSpace, type Mask, type Observation, type Space } from "../spaces/spaces.js";

type Awaitable<Value> = Value | PromiseLike<Value>;

export interface StepResult<O extends Space = Space, Reward = number> {
  observation: Observation<O>;
  reward: Reward;
  /** The episode has reached a terminal state, after which there are no more rewards. */
  terminated: boolean;
  /** The episode is cut short, though it could have gone on. */
  truncated?: boolean;
  /** Numbers of your own, which the reports average. */
  metrics?: Record<string, number>;
}

/** One running copy of an environment. It may reuse the arrays that it returns. */
export interface Env<O extends Space = Space, A extends Space = Space> {
  reset(): Awaitable<Observation<O>>;
  step(action: Action<A>): Awaitable<StepResult<O>>;
  /** The choices that are legal now. */
  actionMask?(): Mask;
  /** `viewer` is the seat of the person who is playing, if one is. */
  render?(context: CanvasRenderingContext2D, viewer?: number): void;
  close?(): unknown;
}

/** A turn-based game. The observation and the mask are those of the player to move. Every player gets a reward. */
export interface GameEnv<O extends Space = Space, A extends Space = Space> extends Omit<Env<O, A>, "step"> {
  step(action: Action<A>): Awaitable<StepResult<O, ArrayLike<number>>>;
  /** Whose move it is, from 0. */
  currentPlayer(): number;
}

/** A world whose characters act at once. Each value is an array with a slot for each, which is null while it is empty. */
export interface WorldEnv<O extends Space = Space, A extends Space = Space> extends Pick<Env, "render" | "close"> {
  reset(): Awaitable<Slots<Observation<O>>>;
  step(
    actions: (Action<A> | null)[],
  ): Awaitable<Omit<StepResult<O, ArrayLike<number | null>>, "observation"> & { observation: Slots<Observation<O>> }>;
  actionMask?(): Slots<Mask>;
}

type Slots<Value> = readonly (Value | null)[];

/** The type of a copy, for a definition with neither `players` nor `agents`, with `players`, and with `agents`. */
interface Forms<O extends Space, A extends Space> {
  alone: Env<O, A>;
  players: GameEnv<O, A>;
  agents: WorldEnv<O, A>;
}

export type Form = keyof Forms<Space, Space>;
type FormOf<Players, Agents> = Players extends number ? "players" : Agents extends number ? "agents" : "alone";

export interface EnvDefinition<O extends Space = Space, A extends Space = Space, F extends Form = Form> {
  name: string;
  /** One line on what the task is. */
  description?: string;
  observationSpace: O;
  actionSpace: A;
  /** Makes the environment a turn-based game with this many players. */
  players?: number;
  /** Makes the environment a world with slots for this many characters, who act at once. */
  agents?: number;
  /** Whether one seat's gain is another's loss. By default this is judged from the first episodes' returns. */
  competitive?: boolean;
  /** Reaching this many calls of `step` truncates the episode. */
  maxSteps?: number;
  /** The discount that is part of the task. It replaces the default, also under the textbook preset. */
  gamma?: number;
  /** Hold each action for this many calls of `step`, unless the option of the same name says otherwise. */
  actionRepeat?: number;
  /** Set this if the environment controls something that cannot be replayed. A resumed run then starts new episodes. */
  live?: boolean;
  /** Options that suit this environment. They override the defaults, and the user's own override them. */
  tuned?: { [Name in AlgorithmName]?: Omit<Options, "algorithm" | "preset"> };
  /**
   * Makes one copy. `random` is reseeded at each episode, which makes a run repeatable. `index` counts from 0, and no
   * two open copies of a run have the same, so it can choose a port or a file.
   */
  create(context: { random: Random; index: number }): Awaitable<Forms<NoInfer<O>, NoInfer<A>>[F]>;
}

const FIELDS = [
  "name",
  "description",
  "observationSpace",
  "actionSpace",
  "players",
  "agents",
  "competitive",
  "maxSteps",
  "gamma",
  "actionRepeat",
  "live",
  "tuned",
  "create",
];

const SEAT_LIMIT = 4096;

/** Checks a definition, and infers the types of its observations and actions from its spaces. */
export function defineEnv<
  O extends Space,
  A extends Space,
  Players extends number | undefined = undefined,
  Agents extends number | undefined = undefined,
>(
  definition: EnvDefinition<O, A, NoInfer<FormOf<Players, Agents>>> & { players?: Players; agents?: Agents },
): EnvDefinition<O, A, FormOf<Players, Agents>> {
  return checkFields(definition as EnvDefinition) as EnvDefinition<O, A, FormOf<Players, Agents>>;
}

/** Also checks that the two spaces fit each other. `defineEnv` does not, so that a page which only plays stays small. */
export function checkDefinition(definition: EnvDefinition): EnvDefinition {
  return checkFields(definition, layOut);
}

function checkFields(definition: EnvDefinition, checkSpaces?: (spaces: Spaces) => void): EnvDefinition {
  if (!isRecord(definition as unknown)) {
    const hint = typeof definition === "function" ? " Call the function to get one, as in cartpole()." : "";
    throw new EnvironmentError(mustBe("The environment", definition, "a definition made by defineEnv") + hint);
  }
  const { name, maxSteps, gamma = 1, actionRepeat = 1, create } = definition;
  if (typeof name !== "string" || name === "")
    throw new EnvironmentError(mustBe("The environment's name", name, "some text"));
  try {
    for (const key of Object.keys(definition)) {
      const meant = FIELDS.includes(key) ? undefined : closestName(key, FIELDS);
      if (meant) throw new Error(`unknown field "${key}". Did you mean "${meant}"?`);
    }
    if (typeof create !== "function") throw new Error(mustBe("create", create, "a function"));
    if (maxSteps !== undefined && maxSteps !== Infinity && !(Number.isInteger(maxSteps) && maxSteps >= 1)) {
      throw new Error(mustBe("maxSteps", maxSteps, "a whole number of at least 1"));
    }
    if (!(Number.isInteger(actionRepeat) && actionRepeat >= 1))
      throw new Error(mustBe("actionRepeat", actionRepeat, "a whole number of at least 1"));
    if (typeof gamma !== "number" || !(gamma >= 0 && gamma <= 1))
      throw new Error(mustBe("gamma", gamma, "a number from 0 to 1"));
    checkSeats(definition);
    const observationSpace = checkSpace(definition.observationSpace, "observationSpace");
    const actionSpace = checkSpace(definition.actionSpace, "actionSpace");
    checkSpaces?.({ observationSpace, actionSpace });
    return { ...definition, observationSpace, actionSpace, ...(maxSteps === Infinity && { maxSteps: undefined }) };
  } catch (error) {
    throw new EnvironmentError(`Environment "${name}": ${messageOf(error)}`);
  }
}

/** Turns a module's export into a definition. If the export is a function, it is called with the options. */
export async function instantiate(exported: unknown, options: object, source: string): Promise<EnvDefinition> {
  if (typeof exported === "function") return checkDefinition(await exported(options));
  if (Object.keys(options).length === 0) return checkDefinition(exported as EnvDefinition);
  throw new UsageError(
    `${source} takes no options. For it to take ${show(options)}, export a function from options to a definition.`,
  );
}

function checkSeats({ players, agents, competitive }: EnvDefinition): void {
  if (players !== undefined && agents !== undefined)
    throw new Error("it has both players, who take turns, and agents, who act at once. Give one.");
  for (const [field, count] of Object.entries({ players, agents })) {
    if (count !== undefined && !(Number.isInteger(count) && count >= 1 && count <= SEAT_LIMIT))
      throw new Error(mustBe(field, count, `a whole number from 1 to ${SEAT_LIMIT}`));
  }
  if (competitive === undefined) return;
  if (typeof competitive !== "boolean") throw new Error(mustBe("competitive", competitive, "true or false"));
  if (seatsOf({ players, agents }) === 1) throw new Error("competitive needs two or more players or agents.");
}

export function seatsOf({ players, agents }: Pick<EnvDefinition, "players" | "agents">): number {
  return players ?? agents ?? 1;
}

/** Throws if the environment has players or agents. `tool` names the feature that supports only a single agent. */
export function requireSingleAgent(definition: EnvDefinition, tool: string): void {
  if (definition.players === undefined && definition.agents === undefined) return;
  throw new UsageError(`${tool} needs an environment with no players or agents, and "${definition.name}" has them.`);
}
