// How much memory the parts of a run need, and what to change when it does not fit.

import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import { MEMORY_LIMIT, measure } from "../kernels/arena.js";
import { type LearningArena, requireMemory } from "../kernels/learning-arena.js";
import { allocateModel, columnShape, type LearnerSettings } from "../learner/model.js";
import { Workspace } from "../learner/workspace.js";
import type { ResolvedOptions } from "../options/options.js";
import { Actor } from "../policy/actor.js";
import { bytesForRows } from "../rollout/columns.js";
import { episodesInBatch, expectedEpisodeSize } from "./batch-size.js";

/** The rows that a batch starts with: its decisions and some final observations. It grows if it needs more. */
export function expectedRows(options: ResolvedOptions, env: EnvDefinition): number {
  const { envs, rolloutSteps } = options;
  const { agents = 1 } = env;
  return rolloutSteps
    ? agents * envs * (rolloutSteps + 1 + Math.ceil(rolloutSteps / 16))
    : 2 * episodesInBatch(options, Infinity, expectedEpisodeSize(env));
}

/** Refuses sizes that cannot fit, before anything is allocated. */
export function requireEnoughMemory(settings: LearnerSettings, env: EnvDefinition): void {
  const { options } = settings;
  const networks = measure((arena: LearningArena) => new Workspace(arena, allocateModel(arena, settings)));
  const batch = bytesForRows(columnShape(settings), expectedRows(options, env));
  requireMemory(networks, MEMORY_LIMIT, `networks with hidden layers [${options.hidden}]`);
  requireMemory(networks + batch, MEMORY_LIMIT, "the networks and a batch of this size");
}

/**
 * An estimate for the policies that play besides the learner: the one that is evaluated, and in a game the opponents.
 * Each has an actor, and a buffer with a row for each seat. If the estimate is too low, the rollout has to move once.
 */
export function bytesForPlayers(settings: LearnerSettings, env: EnvDefinition, limit: number): number {
  const { spec, options } = settings;
  const players = seatsOf(env) > 1 ? (options.poolSize ?? 0) + 4 : 1;
  const rows = 64 + 2 * options.envs * seatsOf(env);
  const bytes = measure((arena) => new Actor(arena, spec, rows)) + bytesForRows(columnShape(settings), rows);
  return Math.min(limit / 16, players * bytes);
}

/**
 * For a batch that has outgrown the `maxRows` that fit. It names only options that a resumed run may change.
 * `episodes` is how many were asked for, and `resumable` is whether an update has been done.
 */
export function adviseSmallerBatch(
  { envs, rolloutSteps, actionRepeat }: ResolvedOptions,
  env: EnvDefinition,
  episodes: number,
  maxRows: number,
  resumable: boolean,
): string {
  // An episode has a row for each decision and one for its final observation, so a step adds at most two for each seat.
  const rowsPerSeat = maxRows / (env.agents ?? 1);
  const [option, now, safe] = rolloutSteps
    ? ["rolloutSteps", rolloutSteps, rowsPerSeat / (2 * envs) - 1]
    : ["episodesPerUpdate", episodes, rowsPerSeat / (Math.ceil((env.maxSteps ?? Infinity) / actionRepeat) + 1)];
  if (now === 1) return rolloutSteps ? "Lower envs." : "One episode is too long: lower the environment's maxSteps.";
  const advised = Math.floor(safe >= 2 && safe < now ? safe : now / 2);
  return `Lower ${option} to ${advised}${resumable ? "; a run with a folder can be resumed with that option" : ""}.`;
}
