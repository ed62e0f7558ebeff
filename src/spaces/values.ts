// Values to and from their flat form, checked as they are copied. Nothing is ever padded, cut or repaired.
import { isList, isRecord, mustBe, SpaceError } from "../base/errors.js";
import type { Layout, Part } from "./layout.js";
import type { MultiDiscrete } from "./spaces.js";

/** Validates a value and copies it into `flat`, starting at index `at`. `name` is its name in error messages. */
export function flatten(layout: Layout, whole: unknown, flat: Float64Array, at: number, name: string): void {
  for (const part of layout.parts) {
    const { space, size, nvec } = part;
    const value = valueAtPath(part, whole, name);
    const to = at + part.offset;
    if (space.type === "discrete") {
      flat[to] = indexOf(value, space.start, space.n, part, name, -1);
    } else if (!isList(value) || value.length !== size) {
      throw wrongLength(fieldOf(part, name), value, size, "numbers");
    } else if (nvec.length > 0) {
      for (let index = 0; index < size; index++)
        flat[to + index] = indexOf(value[index], startOf(space, index), nvec[index], part, name, index);
    } else {
      for (let index = 0; index < size; index++) {
        const item = value[index];
        if (!Number.isFinite(item)) throw new SpaceError(mustBe(fieldOf(part, name, index), item, "a finite number"));
        flat[to + index] = item as number;
      }
    }
  }
}

/** Builds a fresh value from its flat form. */
export function unflatten(layout: Layout, flat: Float64Array, at: number): unknown {
  return assemble(layout.parts, readPart, flat, at);
}

/** Arranges one number for each category, such as its probability, in the shape of a mask. */
export function unflattenCategories(layout: Layout, flat: ArrayLike<number>, at: number): unknown {
  const read = ({ firstCategory, categoryCount }: Part): number[] =>
    Array.from({ length: categoryCount }, (_, index) => flat[at + firstCategory + index]);
  return assemble(
    layout.parts.filter((part) => part.categoryCount > 0),
    read,
    flat,
    at,
  );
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
  read: (part: Part, source: Source, at: number) => unknown,
  source: Source,
  at: number,
): unknown {
  if (parts[0].path.length === 0) return read(parts[0], source, at);
  const whole: Record<string, unknown> = {};
  for (const part of parts) {
    const last = part.path.length - 1;
    let record = whole;
    for (let depth = 0; depth < last; depth++) {
      if (!Object.hasOwn(record, part.path[depth])) record[part.path[depth]] = {};
      record = record[part.path[depth]] as typeof whole;
    }
    record[part.path[last]] = read(part, source, at);
  }
  return whole;
}

/** Copies a mask into `flat` as ones and zeros. A part of a dict that the mask leaves out is unrestricted. */
export function flattenMask(layout: Layout, whole: unknown, flat: Uint8Array, at: number, name: string): void {
  if (layout.space.type === "dict") requireKnownKeys(layout.space, whole, name);
  else if (layout.categoryCount === 0) throw new SpaceError(`${name} was given, but only discrete actions have masks.`);
  for (const part of layout.parts) {
    const mask = valueAtPath(part, whole, name, true);
    const unrestricted = mask === undefined && part.path.length > 0;
    const size = part.categoryCount;
    if (!unrestricted && (!isList(mask) || mask.length !== size))
      throw wrongLength(fieldOf(part, name), mask, size, "booleans");
    let index = 0;
    for (const count of part.nvec) {
      let legal = 0;
      for (const end = index + count; index < end; index++) {
        const item = unrestricted || (mask as ArrayLike<unknown>)[index];
        const bit = item === true || item === 1 ? 1 : 0;
        if (bit === 0 && item !== false && item !== 0) {
          throw new SpaceError(mustBe(fieldOf(part, name, index), item, "true, false, 1 or 0"));
        }
        flat[at + part.firstCategory + index] = bit;
        legal += bit;
      }
      if (legal > 0) continue;
      throw new SpaceError(
        `${fieldOf(part, name)} allows none of entries ${index - count} to ${index - 1}, but an action is due.`,
      );
    }
  }
}

/** A part's name in an error message, such as `observation.ball[2]`. */
export function fieldOf(part: Part, name: string, index = -1): string {
  return [name, ...part.path].join(".") + (index < 0 ? "" : `[${index}]`);
}

function readPart({ space, offset, size }: Part, flat: Float64Array, at: number): number | number[] {
  if (space.type === "discrete") return flat[at + offset] + space.start;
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
