import { show, UsageError } from "../base/errors.js";
import {
  type ActionFeatures,
  type Dict,
  type Entities,
  type Grid,
  type Image,
  type Pointer,
  requireCount,
  type Space,
} from "./spaces.js";

/** A space other than a dict, and its position in the flat form. */
export interface Part<Own extends Space = Exclude<Space, Dict>> {
  readonly space: Own;
  /** The keys that lead to this part through nested dicts. */
  readonly path: readonly string[];
  /** For an image, these two are in the bytes of a frame, and not in the numbers. */
  readonly offset: number;
  readonly size: number;
  /** The number of categories of each discrete entry, as in Gymnasium's `MultiDiscrete`. It is empty for a box. */
  readonly nvec: readonly number[];
  /** The sum of `nvec`, and the offset of this part's categories in a mask, the logits or a one-hot vector. */
  readonly categoryCount: number;
  readonly firstCategory: number;
  /** For a grid, an image or a list: where the means and scales of its channels or features begin. */
  readonly firstStatistic: number;
  /** For a pointer: the part of the observation that it points to. */
  readonly target?: Part<Grid | Entities>;
}

/** The spaces whose cells, pixels or items all pass through the same weights. */
export type Structured = Grid | Image | Entities;

/** The order of the groups in the flat form. Other discrete spaces have the rank 2. */
const RANKS: Partial<Record<Space["type"], number>> = {
  box: 0,
  actionFeatures: 1,
  pointer: 3,
  grid: 4,
  image: 4,
  entities: 4,
};

/**
 * The flat form of a space's values: the numbers of its boxes, then its action features, then each choice as an index
 * from 0, with pointers last, and then its grids and lists. Within each group, parts are in the order of their keys, sorted.
 *
 * A list is its length, then `max` items, of which those that are absent are zeros. A pointer to a list has one choice
 * more than a full list gives, which stands for −1. Images lie apart, one after another in a frame of bytes.
 */
export class Layout {
  readonly parts: Part[] = [];
  readonly structured: Part<Structured>[] = [];
  /** The length of the flat form, and the bytes of a frame. */
  readonly size: number = 0;
  readonly frameSize: number = 0;
  /** How many entries, from the first on, are the real numbers of boxes and action features. */
  readonly continuousSize: number = 0;
  /** Each of those has a mean and a scale, and then each channel or feature of the structured parts has. */
  readonly statisticCount: number = 0;
  readonly nvec: readonly number[];
  /** The sum of `nvec`, which is the length of a mask. */
  readonly categoryCount: number = 0;
  readonly features?: ActionFeatures;
  /** Whether an action has a mask even if the environment gives none, as only the items that are present can be picked. */
  readonly pointsToList: boolean = false;

  /** An action's layout needs the observation's, for its pointers. */
  constructor(
    readonly space: Space,
    observation?: Layout,
  ) {
    const rank = ({ type }: Space): number => RANKS[type] ?? 2;
    for (const [leaf, path] of leaves(space, []).sort(([first], [second]) => rank(first) - rank(second))) {
      const target = leaf.type === "pointer" ? targetOf(leaf, observation) : undefined;
      const nvec = choicesOf(leaf, target?.space);
      const size = nvec.length || sizeOf(leaf);
      const part = {
        space: leaf,
        path,
        offset: leaf.type === "image" ? this.frameSize : this.size,
        size,
        nvec,
        categoryCount: nvec.reduce((sum, count) => sum + count, 0),
        firstCategory: this.categoryCount,
        firstStatistic: this.statisticCount,
        target,
      };
      this.parts.push(part);
      if (leaf.type === "image") this.frameSize += size;
      else this.size += size;
      this.categoryCount += part.categoryCount;
      this.pointsToList ||= target?.space.type === "entities";
      if (leaf.type === "actionFeatures") {
        if (this.features) throw new UsageError("A space can hold only one actionFeatures.");
        this.features = leaf;
      }
      if (rank(leaf) < 2) this.statisticCount = this.continuousSize = this.size;
      if (rank(leaf) < 4) continue;
      this.structured.push(part as Part<Structured>);
      this.statisticCount += numbersPerItem(leaf as Structured);
    }
    this.nvec = this.parts.flatMap((part) => part.nvec);
    requireCount("A space's count of numbers and choices", this.size - this.nvec.length + this.categoryCount || 1);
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
  const action = new Layout(actionSpace, observation);
  const [misplaced] = action.structured;
  if (misplaced)
    throw new UsageError(
      `${misplaced.space.type} is for an observation. To pick one of its cells or items, use pointer.`,
    );
  if (observation.features && observation.structured.length > 0)
    throw new UsageError(
      "actionFeatures cannot stand beside a grid, an image or entities. Use entities and a pointer.",
    );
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

/** How many cells, pixels or items there can be. */
export function itemsIn(space: Structured): number {
  return space.type === "entities" ? space.max : space.width * space.height;
}

/** How many real numbers a cell, a pixel or an item has. A category is not one. */
export function numbersPerItem(space: Structured): number {
  return space.type === "entities" ? space.features : (space.channels ?? 0);
}

/** For a space that is not discrete. */
function sizeOf(space: Space): number {
  if (space.type === "box") return space.low.length;
  if (space.type === "actionFeatures") return space.actions * space.features;
  return Number(space.type === "entities") + itemsIn(space as Structured) * (numbersPerItem(space as Structured) || 1);
}

function choicesOf(space: Space, target: Structured | undefined): readonly number[] {
  if (space.type === "discrete") return [space.n];
  if (space.type === "multiBinary") return new Array(space.n).fill(2);
  if (target) return [itemsIn(target) * (space as Pointer).choices + Number(target.type === "entities")];
  return space.type === "multiDiscrete" ? space.counts : [];
}

/** A key in a nested dict is written with dots, as in "world.map". */
function targetOf({ to }: Pointer, observation: Layout | undefined): Part<Grid | Entities> {
  if (!observation) throw new UsageError("pointer is for an action, and not for an observation.");
  const targets = observation.structured.filter(({ space }) => space.type !== "image");
  const keys = targets.map(({ path }) => path.join("."));
  if (keys.includes(to ?? "")) return targets[keys.indexOf(to ?? "")] as Part<Grid | Entities>;
  const problem = to === undefined ? "the observation" : `the observation's ${show(to)}`;
  const advice = keys[0]
    ? ` Set to: ${keys.map((key) => show(key)).join(" or ")}.`
    : keys.length
      ? " Leave out to."
      : "";
  throw new UsageError(`A pointer needs a grid or entities, and ${problem} is neither.${advice}`);
}
