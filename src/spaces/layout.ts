import { UsageError } from "../base/errors.js";
import { type ActionFeatures, type Dict, requireCount, type Space } from "./spaces.js";

/** A space other than a dict, and its position in the flat form. */
export interface Part {
  readonly space: Exclude<Space, Dict>;
  /** The keys that lead to this part through nested dicts. */
  readonly path: readonly string[];
  readonly offset: number;
  readonly size: number;
  /** The number of categories of each discrete entry, as in Gymnasium's `MultiDiscrete`. It is empty for a box. */
  readonly nvec: readonly number[];
  /** The sum of `nvec`, and the offset of this part's categories in a mask, the logits or a one-hot vector. */
  readonly categoryCount: number;
  readonly firstCategory: number;
}

/**
 * The flat form of a space's values: the numbers of its boxes, then its action features, then each choice as an
 * index from 0. Within each group, parts are in the order of their keys, sorted.
 */
export class Layout {
  readonly parts: Part[] = [];
  /** The length of the flat form. */
  readonly size: number = 0;
  /** How many entries are real numbers. */
  readonly continuousSize: number;
  readonly nvec: readonly number[];
  /** The sum of `nvec`, which is the length of a mask. */
  readonly categoryCount: number = 0;
  readonly features?: ActionFeatures;

  constructor(readonly space: Space) {
    const rank = ({ type }: Space): number => (type === "box" ? 0 : type === "actionFeatures" ? 1 : 2);
    for (const [leaf, path] of leaves(space, []).sort(([first], [second]) => rank(first) - rank(second))) {
      const nvec = choicesOf(leaf);
      let size = (leaf.type === "box" ? leaf.low : nvec).length;
      if (leaf.type === "actionFeatures") {
        if (this.features) throw new UsageError("A space can hold only one actionFeatures.");
        this.features = leaf;
        size = leaf.actions * leaf.features;
      }
      const categoryCount = nvec.reduce((sum, count) => sum + count, 0);
      this.parts.push({
        space: leaf,
        path,
        offset: this.size,
        size,
        nvec,
        categoryCount,
        firstCategory: this.categoryCount,
      });
      this.size += size;
      this.categoryCount += categoryCount;
    }
    this.nvec = this.parts.flatMap((part) => part.nvec);
    this.continuousSize = this.size - this.nvec.length;
    requireCount("A space's count of numbers and choices", this.continuousSize + this.categoryCount);
  }

  /** The lower or upper bound of each entry of the boxes. */
  bounds(side: "low" | "high"): number[] {
    return this.parts.flatMap(({ space }) => (space.type === "box" ? space[side] : []));
  }

  /** Whether each number of the boxes is an integer. */
  integers(): (boolean | undefined)[] {
    return this.parts.flatMap(({ space }) => (space.type === "box" ? space.low.map(() => space.integer) : []));
  }
}

/** The spaces of an environment, or of a policy for it. */
export interface Spaces {
  readonly observationSpace: Space;
  readonly actionSpace: Space;
}

export interface Layouts {
  readonly observation: Layout;
  readonly action: Layout;
}

export function layOut({ observationSpace, actionSpace }: Spaces): Layouts {
  const observation = new Layout(observationSpace);
  const action = new Layout(actionSpace);
  const rows = (action.features ?? observation.features)?.actions;
  if (rows && (actionSpace.type !== "discrete" || actionSpace.n !== rows)) {
    throw new UsageError(`actionFeatures is for an observation, and actionSpace must be discrete(${rows}).`);
  }
  return { observation, action };
}

function leaves(space: Space, path: string[]): [Part["space"], string[]][] {
  if (space.type !== "dict") return [[space, path]];
  return Object.keys(space.spaces)
    .sort()
    .flatMap((key) => leaves(space.spaces[key], [...path, key]));
}

function choicesOf(space: Space): readonly number[] {
  if (space.type === "discrete") return [space.n];
  if (space.type === "multiBinary") return new Array(space.n).fill(2);
  return space.type === "multiDiscrete" ? space.counts : [];
}
