import { show, UsageError } from "../base/errors.js";
import { type Layout, layOut, type Spaces } from "./layout.js";
import type { Space } from "./spaces.js";

/** A space in a few words, such as `discrete(3)` or `box(8×8)`. With `bounded`, a box also shows its bounds. */
export function describeSpace(space: Space, bounded = false): string {
  switch (space.type) {
    case "discrete":
      return `discrete(${space.n}${space.start === 0 ? "" : `, start ${space.start}`})`;
    case "box":
      return `box(${space.shape.join("×") || 1}${bounded ? `, from ${show(space.low)} to ${show(space.high)}` : ""})`;
    case "multiDiscrete":
      return `multiDiscrete(${show(space.counts)}${space.start ? `, start ${show(space.start)}` : ""})`;
    case "multiBinary":
      return `multiBinary(${space.n})`;
    case "actionFeatures":
      return `actionFeatures(${space.actions}×${space.features})`;
    case "grid":
    case "image": {
      const categories = space.type === "grid" && space.categories;
      return `${space.type}(${space.width}×${space.height}${categories ? `, ${categories} categories` : `×${space.channels}`})`;
    }
    case "entities":
      return `entities(up to ${space.max} of ${space.features})`;
    case "pointer":
      return `pointer(${[space.to, space.choices > 1 && `${space.choices} choices`].filter(Boolean).join(", ")})`;
    case "dict": {
      const entries = Object.entries(space.spaces).map(([key, entry]) => `${key}: ${describeSpace(entry, bounded)}`);
      return `dict(${entries.join(", ")})`;
    }
  }
}

/**
 * Throws if a policy was made for other spaces. The bounds of an observation may differ, since no policy uses them. A
 * `multiDiscrete` with no `start` in a policy matches any `start`, because older policy files do not store it.
 */
export function requireSameSpaces(policy: Spaces, environment: Spaces & { name: string }, who = "policy"): void {
  const identity = ({ observationSpace, actionSpace }: Spaces, withStart: boolean): string => {
    const others = (value: Space): unknown => (value.type === "multiDiscrete" && !withStart ? value.counts : value);
    return (
      JSON.stringify(observationSpace, (_, value) => (value.type === "box" ? value.low.length : others(value))) +
      JSON.stringify(actionSpace, (_, value) => (value.type === "box" ? [value.low, value.high] : others(value)))
    );
  };
  const withStart = Object.values(layOut(policy)).some(({ parts }: Layout) =>
    parts.some(({ space }) => space.type === "multiDiscrete" && space.start),
  );
  if (identity(policy, withStart) === identity(environment, withStart)) return;
  const describe = ({ observationSpace, actionSpace }: Spaces): string =>
    `observations ${describeSpace(observationSpace)} and actions ${describeSpace(actionSpace, true)}`;
  throw new UsageError(
    `The ${who} has ${describe(policy)}, but the environment "${environment.name}" has ${describe(environment)}.`,
  );
}
