// Recognises a board, a screen or a list that has been given as a flat space, on which a network learns it far more slowly.
import type { Part } from "../spaces/layout.js";

/** A flat part with fewer entries than this is easy to learn, whatever it holds. */
const MIN_ENTRIES = 24;
const MAX_CATEGORIES = 16;
const MAX_FEATURES = 16;

export interface Structure {
  readonly looksLike: string;
  readonly space: string;
}

/** `samples` are flat observations from random play. */
export function guessStructure(
  { space, offset, size, nvec }: Part,
  samples: readonly Float64Array[],
): Structure | undefined {
  if (size < MIN_ENTRIES || !(space.type === "box" || nvec.length > 0) || samples.length === 0) return undefined;
  const values = samples.map((sample) => sample.subarray(offset, offset + size));
  const distinct = new Set<number>();
  for (const sample of values) for (const value of sample) if (distinct.size <= MAX_CATEGORIES) distinct.add(value);
  const categorical = distinct.size <= MAX_CATEGORIES && [...distinct].every(Number.isInteger);
  const shape = space.type === "box" ? space.shape : [size];
  if (shape.length === 3) {
    const isScreen = space.type === "box" && space.high[0] === 255;
    return {
      looksLike: isScreen ? "a screen" : "a board",
      space: `${isScreen ? "image" : "grid"}({ width, height, channels })`,
    };
  }
  const features = categorical ? undefined : paddedItemSize(values);
  if (features)
    return { looksLike: "a list that is padded with zeros", space: `entities({ max, features: ${features} })` };
  if (categorical && distinct.size > 1) return { looksLike: "a board", space: "grid({ width, height, categories })" };
  if (shape.length !== 2) return undefined;
  return {
    looksLike: "a board or a list",
    space: "grid({ width, height, channels: 1 }) or entities({ max, features })",
  };
}

/** The size of an item, if the samples end in zeros whose number changes by whole items. */
function paddedItemSize(samples: readonly Float64Array[]): number | undefined {
  const zeros = samples.map((sample) => sample.length - 1 - sample.findLastIndex((value) => value !== 0));
  if (new Set(zeros).size < 3) return undefined;
  // An item's own last feature may be 0 now and then.
  for (let size = MAX_FEATURES; size >= 2; size--) {
    const whole = zeros.filter((count) => count % size === 0);
    if (whole.length >= 0.9 * zeros.length && new Set(whole).size >= 3) return size;
  }
}
