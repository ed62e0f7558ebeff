// Values to and from their flat form, checked as they are copied. Nothing is ever padded, cut or repaired.
import { isList, isRecord, mustBe, SpaceError } from "../base/errors.js";
import { itemsIn, type Layout, type Layouts, type Part } from "./layout.js";
import type { Entities, Grid, MultiDiscrete } from "./spaces.js";

/** Observations in their flat form, with a row for each. */
export interface ObservationRows {
  readonly observations: Float64Array;
  /** Each row has the bytes of one frame or, in a policy's own rows, of its latest few, oldest first. */
  readonly pixels: Uint8Array;
  readonly frames?: number;
}

/** Validates an observation, and copies it into a row. Its images go to the row's newest frame. */
export function writeObservation(layout: Layout, value: unknown, to: ObservationRows, row: number, name: string): void {
  flatten(layout, value, to.observations, row * layout.size, name, newestFrame(layout, to, row));
}

/** Builds a fresh observation from a row. */
export function readObservation(layout: Layout, from: ObservationRows, row: number): unknown {
  return unflatten(layout, from.observations, row * layout.size, newestFrame(layout, from, row));
}

/** Undefined if the observation has no image. */
export function newestFrame({ frameSize }: Layout, rows: ObservationRows, row: number): Uint8Array | undefined {
  if (frameSize === 0) return undefined;
  const end = (row + 1) * (rows.frames ?? 1) * frameSize;
  return rows.pixels.subarray(end - frameSize, end);
}

/** Validates a value and copies it into `flat`, starting at index `at`. `name` is its name in error messages. */
export function flatten(
  layout: Layout,
  whole: unknown,
  flat: Float64Array,
  at: number,
  name: string,
  frame?: Uint8Array,
): void {
  for (const part of layout.parts) {
    const { space, size, nvec } = part;
    const value = valueAtPath(part, whole, name);
    const to = at + part.offset;
    if (space.type === "discrete") {
      flat[to] = indexOf(value, space.start, space.n, part, name, -1);
    } else if (space.type === "pointer") {
      const start = part.target?.space.type === "entities" ? -1 : 0;
      flat[to] = (indexOf(value, start, nvec[0], part, name, -1) + start + nvec[0]) % nvec[0];
    } else if (space.type === "entities") {
      flattenList(part as Part<Entities>, value, flat, to, name);
    } else if (!isList(value) || value.length !== size) {
      const shape = space.type === "grid" || space.type === "image" ? describeShape(space) : "";
      throw wrongLength(fieldOf(part, name), value, size, `${space.type === "image" ? "bytes" : "numbers"}${shape}`);
    } else if (space.type === "image") {
      const isBytes = value instanceof Uint8Array || value instanceof Uint8ClampedArray;
      for (let index = 0; !isBytes && index < size; index++) indexOf(value[index], 0, 256, part, name, index);
      frame?.set(value as ArrayLike<number>, part.offset);
    } else if (nvec.length > 0) {
      for (let index = 0; index < size; index++)
        flat[to + index] = indexOf(value[index], startOf(space, index), nvec[index], part, name, index);
    } else if (space.type === "grid" && space.categories) {
      for (let index = 0; index < size; index++)
        flat[to + index] = indexOf(value[index], 0, space.categories, part, name, index);
    } else {
      const bad = copyFinite(value, flat, to);
      if (bad >= 0) throw new SpaceError(mustBe(fieldOf(part, name, bad), value[bad], "a finite number"));
    }
  }
}

function flattenList(part: Part<Entities>, list: unknown, flat: Float64Array, at: number, name: string): void {
  const { max, features } = part.space;
  if (!Array.isArray(list)) throw new SpaceError(mustBe(fieldOf(part, name), list, "an array of items"));
  if (list.length > max)
    throw new SpaceError(
      `${fieldOf(part, name)} has ${list.length} items, but its max is ${max}. Raise max, or list fewer.`,
    );
  flat[at++] = list.length;
  for (let index = 0; index < list.length; index++) {
    const item = list[index];
    if (!isList(item) || item.length !== features)
      throw wrongLength(fieldOf(part, name, index), item, features, "numbers");
    const bad = copyFinite(item, flat, at + index * features);
    if (bad >= 0) throw new SpaceError(mustBe(`${fieldOf(part, name, index)}[${bad}]`, item[bad], "a finite number"));
  }
  flat.fill(0, at + list.length * features, at + max * features);
}

/** Returns the index of the first value that is not a finite number, or −1 if all are. */
function copyFinite(values: ArrayLike<unknown>, flat: Float64Array, at: number): number {
  for (let index = 0; index < values.length; index++) {
    const value = values[index];
    if (!Number.isFinite(value)) return index;
    flat[at + index] = value as number;
  }
  return -1;
}

function describeShape({ width, height, channels }: Omit<Grid, "type">): string {
  return ` (width ${width} × height ${height}${channels ? ` × channels ${channels}` : ""})`;
}

/** Builds a fresh value from its flat form. */
export function unflatten(layout: Layout, flat: Float64Array, at: number, frame?: Uint8Array): unknown {
  return assemble(layout.parts, readPart, flat, at, frame);
}

/**
 * Arranges one number for each category, such as its probability, in the shape of a mask. `observation` is the flat form
 * of the observation, which tells how long its lists are.
 */
export function unflattenCategories(
  layout: Layout,
  flat: ArrayLike<number>,
  at: number,
  observation?: Float64Array,
): unknown {
  const read = (part: Part): number[] =>
    Array.from({ length: presentCategories(part, observation) }, (_, index) => flat[at + part.firstCategory + index]);
  return assemble(
    layout.parts.filter((part) => part.categoryCount > 0),
    read,
    flat,
    at,
  );
}

/** The length of a part's mask as users see it. A pointer to a list has choices only for the items that are there now. */
function presentCategories({ space, target, categoryCount }: Part, observation: Float64Array | undefined): number {
  const toList = space.type === "pointer" && target?.space.type === "entities";
  return toList && observation ? observation[target.offset] * space.choices : categoryCount;
}

/** One row's observation, for the functions that need the lengths of its lists. Without a pointer to a list, none does. */
export function listLengths(
  { observation, action }: Layouts,
  rows: ObservationRows,
  row: number,
): Float64Array | undefined {
  return action.pointsToList ? rows.observations.subarray(row * observation.size) : undefined;
}

/** Whether the mask in `row` allows every choice of the action in that row. */
export function isLegal(
  { size, continuousSize, nvec, categoryCount }: Layout,
  actions: Float64Array,
  masks: Uint8Array,
  row: number,
): boolean {
  for (let part = 0, start = row * categoryCount; part < nvec.length; start += nvec[part++]) {
    if (!masks[start + actions[row * size + continuousSize + part]]) return false;
  }
  return true;
}

/** Reads a value for each part, and nests them as their dicts do. */
function assemble<Source>(
  parts: readonly Part[],
  read: (part: Part, source: Source, at: number, frame?: Uint8Array) => unknown,
  source: Source,
  at: number,
  frame?: Uint8Array,
): unknown {
  if (parts[0].path.length === 0) return read(parts[0], source, at, frame);
  const whole: Record<string, unknown> = {};
  for (const part of parts) {
    const last = part.path.length - 1;
    let record = whole;
    for (let depth = 0; depth < last; depth++) {
      if (!Object.hasOwn(record, part.path[depth])) record[part.path[depth]] = {};
      record = record[part.path[depth]] as typeof whole;
    }
    record[part.path[last]] = read(part, source, at, frame);
  }
  return whole;
}

/** As a mask, it leaves every part unrestricted. */
export const NO_MASK = Symbol();

/**
 * Copies a mask into `flat` as ones and zeros. A part of a dict that the mask leaves out is unrestricted. `observation` is
 * as for `unflattenCategories`.
 */
export function flattenMask(
  layout: Layout,
  whole: unknown,
  flat: Uint8Array,
  at: number,
  name: string,
  observation?: Float64Array,
): void {
  if (whole !== NO_MASK) requireKnownKeys(layout.space, whole, name);
  if (layout.space.type !== "dict" && layout.categoryCount === 0)
    throw new SpaceError(`${name} was given, but only discrete actions have masks.`);
  for (const part of layout.parts) {
    const mask = whole === NO_MASK ? undefined : valueAtPath(part, whole, name, true);
    const unrestricted = mask === undefined && (part.path.length > 0 || whole === NO_MASK);
    const size = presentCategories(part, observation);
    const first = at + part.firstCategory;
    if (!unrestricted && (!isList(mask) || mask.length !== size))
      throw wrongLength(fieldOf(part, name), mask, size, "booleans");
    if (size < part.categoryCount) {
      // Absent items are illegal, and the last choice, which stands for −1, is legal only if the list is empty.
      flat.fill(0, first + size, first + part.categoryCount)[first + part.categoryCount - 1] = Number(size === 0);
      if (size === 0) continue;
    }
    let index = 0;
    for (const count of part.nvec) {
      let legal = 0;
      const start = index;
      for (const end = Math.min(index + count, size); index < end; index++) {
        const item = unrestricted || (mask as ArrayLike<unknown>)[index];
        const bit = item === true || item === 1 ? 1 : 0;
        if (bit === 0 && item !== false && item !== 0) {
          throw new SpaceError(mustBe(fieldOf(part, name, index), item, "true, false, 1 or 0"));
        }
        flat[first + index] = bit;
        legal += bit;
      }
      if (legal > 0) continue;
      throw new SpaceError(
        `${fieldOf(part, name)} allows none of entries ${start} to ${index - 1}, but an action is due.`,
      );
    }
  }
}

/** A part's name in an error message, such as `observation.ball[2]`. */
export function fieldOf(part: Part, name: string, index = -1): string {
  return [name, ...part.path].join(".") + (index < 0 ? "" : `[${index}]`);
}

function readPart(part: Part, flat: Float64Array, at: number, frame?: Uint8Array): unknown {
  const { space, offset, size } = part;
  const first = flat[at + offset];
  if (space.type === "discrete") return first + space.start;
  if (space.type === "image") return frame?.slice(offset, offset + size);
  if (space.type === "pointer") return first < itemsIn(part.target?.space as Grid) * space.choices ? first : -1;
  if (space.type === "entities") {
    const start = (index: number): number => at + offset + 1 + index * space.features;
    return Array.from({ length: first }, (_, index) => [...flat.subarray(start(index), start(index + 1))]);
  }
  const list: number[] = [];
  for (let index = 0; index < size; index++) list.push(flat[at + offset + index] + startOf(space, index));
  return list;
}

/** The value that a 0 in the flat form represents, for entry `index` of an array. */
export function startOf(space: Part["space"], index: number): number {
  return (space as MultiDiscrete).start?.[index] ?? 0;
}

function valueAtPath({ path }: Part, whole: unknown, name: string, optional = false): unknown {
  let value = whole;
  for (let depth = 0; depth < path.length; depth++) {
    if (optional && value === undefined) break;
    if (!isRecord(value)) {
      throw new SpaceError(mustBe([name, ...path.slice(0, depth)].join("."), value, `an object with "${path[depth]}"`));
    }
    value = value[path[depth]];
  }
  return value;
}

/** Rejects unknown keys in a mask, because a misspelt key would silently leave its part unrestricted. */
function requireKnownKeys(space: Layout["space"], mask: unknown, name: string): void {
  if (space.type !== "dict") return;
  if (!isRecord(mask)) throw new SpaceError(mustBe(name, mask, "an object"));
  for (const key in mask) {
    if (!Object.hasOwn(space.spaces, key)) throw new SpaceError(`${name}.${key} is not in the action space.`);
    if (mask[key] !== undefined) requireKnownKeys(space.spaces[key], mask[key], `${name}.${key}`);
  }
}

function indexOf(value: unknown, start: number, count: number, part: Part, name: string, entry: number): number {
  const index = Number.isInteger(value) ? (value as number) - start : -1;
  if (index >= 0 && index < count) return index;
  throw new SpaceError(
    mustBe(fieldOf(part, name, entry), value, `a whole number from ${start} to ${start + count - 1}`),
  );
}

function wrongLength(field: string, value: unknown, size: number, items: string): SpaceError {
  const length = isList(value) ? ` Its length is ${value.length}.` : "";
  return new SpaceError(mustBe(field, value, `a flat array of ${size} ${items}`) + length);
}
