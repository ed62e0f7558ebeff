// A learner's state that all threads share. It is plain data, whose arrays lie in the shared arena.
import type { Estimator } from "../estimators/trajectory.js";
import type { Normalization } from "../kernels/kernels.js";
import type { LearningArena } from "../kernels/learning-arena.js";
import type { Matrix } from "../kernels/matrix.js";
import type { ResolvedOptions } from "../options/options.js";
import { allocateNormalization, describeActor } from "../policy/actor.js";
import type { ColumnShape } from "../policy/columns.js";
import type { PolicyData, PolicySpec } from "../policy/spec.js";
import { layOut } from "../spaces/layout.js";
import { describeCritic, sharesFeatures } from "./critic.js";
import { type AdamState, allocateAdam } from "./optimizer.js";

/** A minibatch is split into at most this many shards for each network. Each shard has a gradient of its own. */
export const MAX_SHARDS = 4;

export interface LearnerSettings {
  readonly spec: PolicySpec;
  readonly options: ResolvedOptions;
  readonly hasCritic: boolean;
  /** A user's own advantages, in place of the algorithm's. */
  readonly estimator?: Estimator;
  /** A policy to fine-tune. */
  readonly startFrom?: PolicyData;
}

export type NetworkName = "actor" | "critic";

/** What is summed over a minibatch while its gradient is computed. */
export const LOSS_STATS = ["policyLoss", "valueLoss", "entropy", "approxKl", "clipFraction"] as const;
export type LossStats = Record<(typeof LOSS_STATS)[number], number>;

export interface NetworkState {
  readonly weights: Float32Array;
  /** The first shard's gradient, to which the other shards' are added. */
  readonly gradient: Float32Array;
  readonly shards: readonly { readonly gradient: Float32Array; readonly stats: Float64Array }[];
  /** One number: the squared norm of `gradient`. */
  readonly squaredNorm: Float64Array;
  readonly adam: AdamState | undefined;
  readonly transposes: Record<string, Matrix>;
}

export interface Model {
  readonly spec: PolicySpec;
  readonly options: ResolvedOptions;
  readonly normalization: Normalization;
  /** Whether the critic reads the actor's features, so that one task must run both networks. */
  readonly sharesFeatures: boolean;
  readonly actor: NetworkState;
  /** `popArt` is the critic's [mean, std]. */
  readonly critic: (NetworkState & { readonly bias: boolean; readonly popArt: Float64Array }) | undefined;
  /** For each thread but the first, the address of free memory for its workspace. */
  readonly workspaceAddresses: number[];
}

export function allocateModel(arena: LearningArena, { spec, options, hasCritic }: LearnerSettings): Model {
  const allocateNetwork = (size: number): NetworkState => {
    const weights = arena.allocate(Float32Array, size);
    const shards = Array.from({ length: MAX_SHARDS }, () => ({
      gradient: arena.allocate(Float32Array, size),
      stats: arena.allocate(Float64Array, LOSS_STATS.length),
    }));
    const adam = options.optimizer === "adam" ? allocateAdam(arena, size) : undefined;
    const squaredNorm = arena.allocate(Float64Array, 1);
    return { weights, gradient: shards[0].gradient, shards, squaredNorm, adam, transposes: {} };
  };
  const { network, layouts } = describeActor(spec);
  // PopArt shifts the critic's output by changing its bias, so it needs one.
  const bias = spec.bias || options.normalizeRewards;
  return {
    spec,
    options,
    normalization: allocateNormalization(arena, spec, layouts),
    sharesFeatures: sharesFeatures(layouts.observation),
    actor: allocateNetwork(network.size),
    critic: hasCritic
      ? { ...allocateNetwork(describeCritic(spec, bias).size), bias, popArt: arena.allocate(Float64Array, 2) }
      : undefined,
    workspaceAddresses: [],
  };
}

/** The shape of a learner's rollouts. With memory, the actor and the critic each have a hidden state. */
export function columnShape({ spec, options, hasCritic }: LearnerSettings): ColumnShape {
  return {
    layouts: layOut(spec),
    masked: spec.masked,
    hiddenSize: options.memory * (hasCritic ? 2 : 1),
    frames: spec.frames,
  };
}
