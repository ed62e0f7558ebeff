import { isList, isRecord, mustBe, UsageError } from "../base/errors.js";

export interface Discrete {
  readonly type: "discrete";
  readonly n: number;
  readonly start: number;
}

export interface Box {
  readonly type: "box";
  readonly shape: readonly number[];
  /** One bound for each number, flat. */
  readonly low: readonly number[];
  readonly high: readonly number[];
  /** If true, an action's entries are rounded to whole numbers. */
  readonly integer?: boolean;
}

export interface MultiDiscrete {
  readonly type: "multiDiscrete";
  readonly counts: readonly number[];
  /** The lowest value of each entry. If it is absent, they are all 0. */
  readonly start?: readonly number[];
}

export interface MultiBinary {
  readonly type: "multiBinary";
  readonly n: number;
}

export interface ActionFeatures {
  readonly type: "actionFeatures";
  readonly actions: number;
  readonly features: number;
}

export interface Dict<Entries extends SpaceRecord = SpaceRecord> {
  readonly type: "dict";
  readonly spaces: Entries;
}

interface SpaceRecord {
  readonly [key: string]: Space;
}

export type Space = Discrete | Box | MultiDiscrete | MultiBinary | ActionFeatures | Dict;

// biome-ignore lint/suspicious/noExplicitAny: a policy read from a file has spaces that only its user knows.
export type Unchecked = any;

/** The type of a space's values, with `List` for its arrays. If the space is unknown, the type is `Unchecked`. */
type Value<S extends Space, List> = Space extends S
  ? Unchecked
  : S extends Discrete
    ? number
    : S extends Dict<infer Entries>
      ? { -readonly [Key in keyof Entries]: Value<Entries[Key], List> }
      : List;

/** What an environment returns for a space. */
export type Observation<S extends Space = Space> = Value<S, ArrayLike<number>>;

/** What an environment is given for a space. The arrays are new at each step, so the environment may modify them. */
export type Action<S extends Space = Space> = Value<S, number[]>;

/** True or 1 for each legal choice. For a `dict`, an object with an entry for each part that is restricted. */
export type Mask = ArrayLike<boolean | number> | { readonly [key: string]: Mask | undefined };

/** A number for each choice, shaped like a mask. */
export type Categories<S extends Space = Space> = Space extends S
  ? Action
  : S extends Dict<infer Entries>
    ? { [Key in keyof Entries as Entries[Key] extends Box ? never : Key]: Categories<Entries[Key]> }
    : number[];

/** Bounds this far apart are treated as infinite. Many environments use float32's largest value to mean no bound. */
export const UNBOUNDED = 1e30;

/** The maximum count of numbers or choices in one space. */
const SPACE_LIMIT = 1_000_000;

/**
 * One of `n` choices: a whole number from `start` to `start + n − 1`.
 * @example discrete(3) // 0, 1 or 2
 */
export function discrete(n: number, { start = 0 }: { start?: number } = {}): Discrete {
  requireCount("discrete: n", n);
  requireWhole("discrete: start", start);
  return { type: "discrete", n, start };
}

interface BoxBounds {
  low: number | ArrayLike<number>;
  high: number | ArrayLike<number>;
  shape?: readonly number[];
  integer?: boolean;
}

/**
 * A flat array of real numbers. A bound is an array, or one number for the whole `shape`, and may be infinite.
 * @example box({ low: [-10, 0], high: [10, Infinity] })
 * @example box({ low: 0, high: 255, shape: [8, 8] })
 */
export function box(bounds: BoxBounds): Box {
  if (!isRecord(bounds)) throw new UsageError(mustBe("box: the argument", bounds, "{ low, high }"));
  const listed = ([bounds.low, bounds.high] as unknown[]).find(isList);
  const shape = bounds.shape ?? (listed && [listed.length]);
  if (!Array.isArray(shape)) throw new UsageError(mustBe("box: shape", shape, "a list such as [4]"));
  for (const length of shape) requireCount("box: a length in shape", length);
  const size = shape.reduce((product, length) => product * length, 1);
  requireCount("box: the size", size);
  const [low, high] = (["low", "high"] as const).map((side): number[] => {
    const bound = bounds[side];
    const list = isList(bound) ? Array.from(bound) : new Array(size).fill(bound);
    if (list.length === size && list.every((value) => typeof value === "number" && !Number.isNaN(value))) return list;
    throw new UsageError(mustBe(`box: ${side}`, bound, `a number or a flat list of ${size} numbers`));
  });
  const crossed = low.findIndex(
    (value, index) => value > high[index] || value === Infinity || high[index] === -Infinity,
  );
  if (crossed >= 0)
    throw new UsageError(`box: no number lies from ${low[crossed]} to ${high[crossed]} (entry ${crossed}).`);
  return { type: "box", shape: [...shape], low, high, integer: bounds.integer };
}

/**
 * Several choices at once: an array whose entry `i` is one of `counts[i]` whole numbers, from `start[i]` or 0.
 * @example multiDiscrete([3, 2]) // steer left, straight or right; brake or not
 */
export function multiDiscrete(counts: ArrayLike<number>, { start }: { start?: readonly number[] } = {}): MultiDiscrete {
  if (!isList(counts)) throw new UsageError(mustBe("multiDiscrete: the argument", counts, "a list such as [3, 2]"));
  const list = Array.from(counts);
  requireCount("multiDiscrete: the length", list.length);
  list.forEach((count, index) => {
    requireCount("multiDiscrete: a count", count);
    if (start) requireWhole("multiDiscrete: start", start[index]);
  });
  return { type: "multiDiscrete", counts: list, start };
}

/** An array of `n` switches, each 0 or 1. */
export function multiBinary(n: number): MultiBinary {
  requireCount("multiBinary: n", n);
  return { type: "multiBinary", n };
}

/**
 * An observation with one row of features φ(s, a) for each action, flat. One network scores every row, and the
 * policy is the softmax of the scores. The action space is `discrete(actions)`.
 */
export function actionFeatures({ actions, features }: { actions: number; features: number }): ActionFeatures {
  requireCount("actionFeatures: actions", actions);
  requireCount("actionFeatures: features", features);
  requireCount("actionFeatures: the size", actions * features);
  return { type: "actionFeatures", actions, features };
}

/**
 * An object with a space for each key. The order of the keys does not matter.
 * @example dict({ jump: discrete(2), aim: box({ low: -1, high: 1, shape: [2] }) })
 */
export function dict<Entries extends SpaceRecord>(spaces: Entries): Dict<Entries> {
  if (!isRecord(spaces) || Object.keys(spaces).length === 0) {
    throw new UsageError(mustBe("dict: the argument", spaces, "an object with at least one space"));
  }
  const entries = Object.keys(spaces)
    .sort()
    .map((key) => [key, checkSpace(spaces[key], `dict: ${key}`)]);
  return { type: "dict", spaces: Object.fromEntries(entries) };
}

/** Checks a space that was written by hand or read from a file, by building it again. */
export function checkSpace(space: unknown, field: string): Space {
  const given = space as Space | undefined;
  switch (given?.type) {
    case "discrete":
      return discrete(given.n, given);
    case "box":
      return box(given);
    case "multiDiscrete":
      return multiDiscrete(given.counts, given);
    case "multiBinary":
      return multiBinary(given.n);
    case "actionFeatures":
      return actionFeatures(given);
    case "dict":
      return dict(given.spaces);
    default:
      throw new UsageError(mustBe(field, space, "a space, such as discrete(3)"));
  }
}

function requireWhole(field: string, value: number): void {
  if (!Number.isSafeInteger(value)) throw new UsageError(mustBe(field, value, "a whole number"));
}

export function requireCount(field: string, value: number): void {
  if (Number.isInteger(value) && value >= 1 && value <= SPACE_LIMIT) return;
  throw new UsageError(mustBe(field, value, `a whole number from 1 to ${SPACE_LIMIT}`));
}
