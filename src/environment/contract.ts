import { EnvironmentError, isRecord, messageOf, mustBe } from "../base/errors.js";
import type { AlgorithmName, Options } from "../base/options.js";
import type { Random } from "../base/random.js";
import { closestName } from "../base/spelling.js";
import { layOut } from "../spaces/layout.js";
import { type Action, checkSpace, type Mask, type Observation, type Space } from "../spaces/spaces.js";

type Awaitable<Value> = Value | PromiseLike<Value>;

export interface StepResult<O extends Space = Space> {
  observation: Observation<O>;
  reward: number;
  /** The episode has reached a real end, after which nothing more can be earned. */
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
  render?(context: CanvasRenderingContext2D): void;
  close?(): unknown;
}

export interface EnvDefinition<O extends Space = Space, A extends Space = Space> {
  name: string;
  /** One line on what the task is. */
  description?: string;
  observationSpace: O;
  actionSpace: A;
  /** Reaching this many calls of `step` truncates the episode. */
  maxSteps?: number;
  /** The discount that is part of the task. It replaces the default, also under the textbook preset. */
  gamma?: number;
  /** Hold each action for this many calls of `step`, unless the option of the same name says otherwise. */
  actionRepeat?: number;
  /** Set if it drives something that cannot be replayed. A resumed run then starts its episodes afresh. */
  live?: boolean;
  /** Options that suit this environment. They override the defaults, and the user's own override them. */
  tuned?: { [Name in AlgorithmName]?: Omit<Options, "algorithm" | "preset"> };
  /** Makes one copy. `random` is reseeded at each episode, which makes a run repeatable. */
  create(context: { random: Random }): Awaitable<Env<NoInfer<O>, NoInfer<A>>>;
}

const FIELDS = [
  "name",
  "description",
  "observationSpace",
  "actionSpace",
  "maxSteps",
  "gamma",
  "actionRepeat",
  "live",
  "tuned",
  "create",
];

/** Checks a definition, and infers the types of its observations and actions from its spaces. */
export function defineEnv<O extends Space, A extends Space>(definition: EnvDefinition<O, A>): EnvDefinition<O, A> {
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
    const observationSpace = checkSpace(definition.observationSpace, "observationSpace") as O;
    const actionSpace = checkSpace(definition.actionSpace, "actionSpace") as A;
    layOut({ observationSpace, actionSpace });
    return { ...definition, observationSpace, actionSpace };
  } catch (error) {
    throw new EnvironmentError(`Environment "${name}": ${messageOf(error)}`);
  }
}
