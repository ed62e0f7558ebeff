// What all the threads of a run share. Making it only lays out memory, so each thread makes its own views of the one
// copy by doing the same at the same address.

import { algorithms } from "../algorithms/index.js";
import type { LearningArena } from "../kernels/backends.js";
import { Transposes } from "../network/backward.js";
import { type NetworkShape, paddedSize } from "../network/shape.js";
import type { ResolvedOptions } from "../options/options.js";
import { allocateStatistics, type ObservationStatistics } from "../policy/encoder.js";
import { actorShape, actorSize, networkShape, type PolicySpec } from "../policy/spec.js";
import { layOut } from "../spaces/layout.js";
import { Optimizer } from "./optimizer.js";

/** The rows that pass through a network at once: few enough to stay in the cache. */
export const BLOCK_ROWS = 128;
/** A block holds whole sequences, and enough of them to share each step's product. */
export function blockRows({ memorySteps }: ResolvedOptions): number {
  return memorySteps ? Math.max(4 * BLOCK_ROWS, memorySteps) : BLOCK_ROWS;
}

/** The most pieces that one network's gradient is taken in. With the critic's, that is work for twice as many threads. */
export const MOST_SHARDS = 4;

/** Forward, the actor decides and the critic values. */
export const Job = { forward: 1, gradient: 2, gather: 3, step: 4 } as const;

/** The places, in `orders`, of what the tasks of a job need to know. */
export const Order = {
  tableAddress: 0,
  tableCapacity: 1,
  /** The rows of the job, which are cut into this many shards. */
  first: 2,
  count: 3,
  shards: 4,
  /** The first network that the job is for: 0 is the actor, and 1 the critic. */
  network: 5,
  /** Whether to clear the gradients first. */
  fresh: 6,
  policyShare: 7,
  valueShare: 8,
  clipRange: 9,
  entropyCoefficient: 10,
  learningRate: 11,
  gradientScale: 12,
  /** The share of the learning rate that the actor gets. */
  actorPace: 13,
} as const;

/** The places, in a shard's `totals`, of its sums. `squares` is of the critic's errors, `norm` of the gradient. */
export const Total = { objective: 0, entropy: 1, kl: 2, clipped: 3, squares: 4, norm: 5 } as const;

export interface Model {
  readonly shape: NetworkShape;
  readonly optimizer: Optimizer;
  readonly transposes: Transposes;
  readonly totals: readonly Float64Array[];
}

export class Models {
  /** The actor, then the critic if there is one. */
  readonly networks: readonly Model[];
  readonly statistics: ObservationStatistics;
  /** The critic's offset and scale. */
  readonly valueUnits: Float64Array;
  readonly orders: Float64Array;

  constructor(arena: LearningArena, spec: PolicySpec, options: ResolvedOptions) {
    this.networks = plansOf(spec, options).map(({ shape, size }) => {
      const optimizer = new Optimizer(arena, size, options.optimizer, MOST_SHARDS);
      const totals = optimizer.gradients.map(() => arena.allocate(Float64Array, Object.keys(Total).length));
      return { shape, optimizer, transposes: new Transposes(arena, shape, optimizer.parameters), totals };
    });
    this.statistics = allocateStatistics(arena, layOut(spec).observation);
    this.valueUnits = arena.allocate(Float64Array, 2);
    this.orders = arena.allocate(Float64Array, Object.keys(Order).length);
  }
}

/** Each network's shape, and the padded length of its parameters. */
export function plansOf(spec: PolicySpec, options: ResolvedOptions): { shape: NetworkShape; size: number }[] {
  const layouts = layOut(spec);
  const actor = { shape: actorShape(spec, layouts), size: actorSize(spec, layouts) };
  if (!algorithms[options.algorithm].usesCritic(options)) return [actor];
  // Centring the values takes a bias.
  const shape = { ...networkShape(spec, layouts, 1), bias: spec.bias || options.normalizeRewards };
  return [actor, { shape, size: paddedSize(shape) }];
}

/** How many numbers of recurrent state a seat carries: the actor's, and the critic's. */
export function memorySizeOf(options: ResolvedOptions): number {
  return options.memory * (algorithms[options.algorithm].usesCritic(options) ? 2 : 1);
}
