// The set-up and the rules for playing episodes outside training: evaluation, rating, checking and playback.
import { thenClose } from "../base/resources.js";
import type { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { openVectorEnv, type VectorEnvRequest } from "../environment/open-vector-env.js";
import type { MetricTotals, VectorEnv } from "../environment/vector-env.js";
import { withArena } from "../kernels/backends.js";
import { Collector, type Player } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { hasBothSides, rotateSeats } from "./match.js";
import type { EnvContext } from "./players.js";

/** Open copies of an environment, and what is needed to build players for them. */
interface EnvSession extends EnvContext {
  readonly vectorEnv: VectorEnv;
}

interface PlaySettings {
  readonly player: Player;
  /** `player` meets each opponent from each seat in turn. With no opponents, `player` has every seat. */
  readonly opponents?: readonly Player[];
  /** The number of the first episode, 0 by default. An episode depends only on its number and on `seed`. */
  readonly first?: number;
  readonly count: number;
  readonly seed: number;
  /** The environment's own limit by default. */
  readonly maxSteps?: number;
  readonly randomOpening?: number;
  readonly yielder: Yielder;
}

/** Opens copies of an environment and an arena with the portable kernels, and releases both when `work` settles. */
export function withEnvSession<Result>(
  env: EnvDefinition,
  request: VectorEnvRequest,
  work: (session: EnvSession) => Promise<Result>,
): Promise<Result> {
  return withArena(async (arena) => {
    const vectorEnv = await openVectorEnv(env, request);
    return thenClose(vectorEnv, async () => work({ env, arena, masked: vectorEnv.masked, vectorEnv }));
  });
}

/** Plays `count` whole episodes. Against opponents, a game is left out of the result unless both sides took part. */
export async function playEpisodes(
  { env, vectorEnv }: EnvSession,
  { player, opponents = [], first = 0, count, maxSteps = env.maxSteps, yielder, ...settings }: PlaySettings,
): Promise<{ episodes: FinishedEpisode[]; metrics: MetricTotals[] }> {
  const policyMapping = opponents.length > 0 ? rotateSeats(env, opponents.length) : undefined;
  const collector = new Collector(vectorEnv, { ...settings, players: [player, ...opponents], policyMapping, maxSteps });
  const episodes = await collector.collectEpisodes(first, count, yielder);
  return { episodes: policyMapping ? episodes.filter(hasBothSides) : episodes, metrics: await vectorEnv.takeMetrics() };
}
