// How much memory the parts of a run need, and what to change when it does not fit.

import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import { MEMORY_LIMIT } from "../kernels/arena.js";
import { requireMemory } from "../kernels/learning-arena.js";
import { blockRows, MOST_SHARDS, memorySizeOf, plansOf } from "../learner/model.js";
import { rowSize } from "../network/shape.js";
import type { ResolvedOptions } from "../options/options.js";
import type { PolicySpec } from "../policy/spec.js";
import { RolloutBuffer } from "../rollout/rollout-buffer.js";
import { layOut } from "../spaces/layout.js";
import { episodesInBatch, expectedEpisodeSize } from "./batch-size.js";

/** The rows that a batch starts with: its decisions and some final observations. It grows if it needs more. */
export function expectedRows(options: ResolvedOptions, env: EnvDefinition): number {
  const { envs, rolloutSteps } = options;
  const { agents = 1 } = env;
  return rolloutSteps
    ? agents * envs * (rolloutSteps + 1 + Math.ceil(rolloutSteps / 16))
    : 2 * episodesInBatch(options, Infinity, expectedEpisodeSize(env));
}

/** Refuses sizes that cannot fit, before anything is made. */
export function requireRoom(spec: PolicySpec, options: ResolvedOptions, env: EnvDefinition): void {
  // The parameters, their transposes, Adam's two moments and the gradients; then each layer's outputs and their gradient.
  const floats = plansOf(spec, options).reduce(
    (sum, { shape, size }) => sum + (4 + MOST_SHARDS) * size + blockRows(options) * rowSize(shape),
    0,
  );
  const batch = expectedRows(options, env) * bytesPerRow(spec, options);
  requireMemory(4 * floats, MEMORY_LIMIT, `networks with hidden layers [${options.hidden}]`);
  requireMemory(4 * floats + batch, MEMORY_LIMIT, "the networks and a batch of this size");
}

/**
 * An estimate for the policies that play beside the learner: the one that is evaluated, and in a game the opponents.
 * Each has weights, and a network and a table with a row for each seat. If it is too low, the batch has to move once more.
 */
export function bytesForPlayers(spec: PolicySpec, options: ResolvedOptions, env: EnvDefinition, limit: number): number {
  const [{ shape, size }] = plansOf(spec, options);
  const players = seatsOf(env) > 1 ? (options.poolSize ?? 0) + 4 : 1;
  const rows = 64 + 2 * options.envs * seatsOf(env);
  return Math.min(limit / 16, players * (4 * size + rows * (4 * rowSize(shape) + bytesPerRow(spec, options))));
}

/**
 * For a batch that has outgrown the `mostRows` that fit. It names only options that a resumed run may change.
 * `episodes` is how many were asked for, and `resumable` is whether an update has been done.
 */
export function adviseSmallerBatch(
  { envs, rolloutSteps, actionRepeat }: ResolvedOptions,
  env: EnvDefinition,
  episodes: number,
  mostRows: number,
  resumable: boolean,
): string {
  // An episode has a row for each decision and one for its final observation, so a step adds at most two for each seat.
  const rowsPerSeat = mostRows / (env.agents ?? 1);
  const [option, now, sure] = rolloutSteps
    ? ["rolloutSteps", rolloutSteps, rowsPerSeat / (2 * envs) - 1]
    : ["episodesPerUpdate", episodes, rowsPerSeat / (Math.ceil((env.maxSteps ?? Infinity) / actionRepeat) + 1)];
  if (now === 1) return rolloutSteps ? "Lower envs." : "One episode is too long: lower the environment's maxSteps.";
  const advised = Math.floor(sure >= 2 && sure < now ? sure : now / 2);
  return `Lower ${option} to ${advised}${resumable ? "; a run with a folder can be resumed with that option" : ""}.`;
}

function bytesPerRow(spec: PolicySpec, options: ResolvedOptions): number {
  return RolloutBuffer.bytesPerRow({ layouts: layOut(spec), masked: true, hiddenSize: memorySizeOf(options) });
}
