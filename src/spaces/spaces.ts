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

/** It has either `categories` or `channels`. */
export interface Grid {
  readonly type: "grid";
  readonly width: number;
  readonly height: number;
  readonly categories?: number;
  readonly channels?: number;
}

export interface Image {
  readonly type: "image";
  readonly width: number;
  readonly height: number;
  readonly channels: number;
}

export interface Entities {
  readonly type: "entities";
  readonly max: number;
  readonly features: number;
}

export interface Pointer {
  readonly type: "pointer";
  readonly to?: string;
  readonly choices: number;
}

export interface Dict<Entries extends SpaceRecord = SpaceRecord> {
  readonly type: "dict";
  readonly spaces: Entries;
}

interface SpaceRecord {
  readonly [key: string]: Space;
}

export type Space =
  Discrete | Box | MultiDiscrete | MultiBinary | ActionFeatures | Grid | Image | Entities | Pointer | Dict;

// biome-ignore lint/suspicious/noExplicitAny: a policy read from a file has spaces that only its user knows.
export type Unchecked = any;

/** The types of the arrays that a value is made of. */
type Arrays = Record<"numbers" | "bytes" | "items", unknown>;

/** The type of a space's values. If the space is unknown, the type is `Unchecked`. */
type Value<S extends Space, Types extends Arrays> = Space extends S
  ? Unchecked
  : S extends Discrete | Pointer
    ? number
    : S extends Dict<infer Entries>
      ? { -readonly [Key in keyof Entries]: Value<Entries[Key], Types> }
      : Types[S extends Entities ? "items" : S extends Image ? "bytes" : "numbers"];

/** What an environment returns for a space. */
export type Observation<S extends Space = Space> = Value<
  S,
  { numbers: ArrayLike<number>; bytes: ArrayLike<number>; items: readonly ArrayLike<number>[] }
>;

/** What an environment is given for a space. The arrays are new at each step, so the environment may modify them. */
export type Action<S extends Space = Space> = Value<S, { numbers: number[]; bytes: Uint8Array; items: number[][] }>;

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
/** The maximum size of a grid or an image: 1024 × 1024 pixels of four bytes. */
const SCREEN_LIMIT = 2 ** 22;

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

type Size = Pick<Grid, "width" | "height">;

/**
 * An observation of a board: a flat array of cells, row by row from the top. A cell is a whole number from 0 to
 * `categories − 1`, or else `channels` real numbers side by side.
 * @example grid({ width: 7, height: 6, categories: 3 }) // empty, mine or theirs
 */
export function grid(shape: Size & ({ categories: number } | { channels: number })): Grid {
  const given = requireCounts("grid", shape, "categories" in Object(shape) ? "categories" : "channels");
  return { type: "grid", ...given } as Grid;
}

/**
 * An observation of a screen: bytes, row by row from the top, with `channels` of them for each pixel.
 * @example image({ width: 64, height: 48, channels: 4 }) // a canvas's ImageData.data
 */
export function image(shape: Size & { channels: number }): Image {
  return { type: "image", ...requireCounts("image", shape, "channels") } as Image;
}

/**
 * An observation of a list: an array of 0 to `max` items, each an array of `features` numbers. Their order means nothing.
 * @example entities({ max: 30, features: 3 }) // each enemy's x, y and health
 */
export function entities(shape: { max: number; features: number }): Entities {
  requireFields("entities", shape, ["max", "features"]);
  const { max, features } = shape;
  requireCount("entities: max", max);
  requireCount("entities: features", features);
  return { type: "entities", max, features };
}

/**
 * An action that picks a cell or an item of the observation under the key `to`. Leave `to` out where the observation is
 * itself the grid or the list. Each cell or item has `choices` options, and the value is index · choices + option. It is
 * −1 if the list is empty.
 * @example pointer({ to: "map", choices: 3 }) // one of three towers, on any cell
 */
export function pointer(target: { to?: string; choices?: number } = {}): Pointer {
  requireFields("pointer", target, ["to", "choices"]);
  const { to, choices = 1 } = target;
  if (to !== undefined && typeof to !== "string") throw new UsageError(mustBe("pointer: to", to, "a key, as text"));
  requireCount("pointer: choices", choices);
  return { type: "pointer", ...(to !== undefined && { to }), choices };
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
    case "grid":
      return grid(given as Size & { channels: number });
    case "image":
      return image(given);
    case "entities":
      return entities(given);
    case "pointer":
      return pointer(given);
    case "dict":
      return dict(given.spaces);
    default:
      throw new UsageError(mustBe(field, space, "a space, such as discrete(3)"));
  }
}

/** A misspelt field would otherwise be ignored. */
function requireFields(space: string, given: object, fields: readonly string[]): void {
  if (isRecord(given) && Object.keys(given).every((key) => key === "type" || fields.includes(key))) return;
  throw new UsageError(mustBe(`${space}: the argument`, given, `{ ${fields.join(", ")} }`));
}

/** Returns the width, the height and the field `depth` of a grid or an image. */
function requireCounts(space: string, shape: Size, depth: string): Record<string, number> {
  const fields = ["width", "height", depth];
  requireFields(space, shape, fields);
  const counts = fields.map((field) => [field, shape[field as keyof Size]] as const);
  for (const [field, count] of counts) requireCount(`${space}: ${field}`, count);
  requireCount(
    `${space}: width × height × ${depth}`,
    counts.reduce((size, [, count]) => size * count, 1),
    SCREEN_LIMIT,
  );
  return Object.fromEntries(counts);
}

function requireWhole(field: string, value: number): void {
  if (!Number.isSafeInteger(value)) throw new UsageError(mustBe(field, value, "a whole number"));
}

export function requireCount(field: string, value: number, limit = SPACE_LIMIT): void {
  if (Number.isInteger(value) && value >= 1 && value <= limit) return;
  throw new UsageError(mustBe(field, value, `a whole number from 1 to ${limit}`));
}
