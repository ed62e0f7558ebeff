import { deriveSeed, Purpose } from "../base/random.js";
import type { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import type { VectorEnv } from "../environment/vector-env.js";
import type { ResolvedOptions } from "../options/options.js";
import type { PolicyData } from "../policy/spec.js";
import type { Player } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { playEpisodes } from "./play-episodes.js";
import { type EnvContext, type NetworkPlayer, networkPlayer } from "./players.js";

const MAX_COPIES = 10;
/** A run may have an evaluator open for each use. Their copies are numbered in this order, after those of training. */
const USES = ["bestPolicy", "rating"] as const;

/** The number of indices that a run reserves for its own copies, for training and for evaluation. */
export function countOwnCopies({ envs }: ResolvedOptions): number {
  return envs + USES.length * Math.min(envs, MAX_COPIES);
}

/** Whether copies may be opened for evaluation. A live environment, or one that runs as one copy, may not allow it. */
export function allowsMoreCopies({ live }: EnvDefinition, { envs }: Pick<ResolvedOptions, "envs">): boolean {
  return !live && envs > 1;
}

/** Evaluates the policy during training, on separate copies and seeds, so that training is not affected. */
export class Evaluator {
  private open: { vectorEnv: VectorEnv; player: NetworkPlayer } | undefined;

  constructor(
    private readonly envContext: EnvContext,
    private readonly options: ResolvedOptions,
    private readonly use: (typeof USES)[number],
  ) {}

  /** Loads the policy and calls `playEpisodes`. The first call opens the copies, which stay open until `close`. */
  async play(
    policy: PolicyData,
    opponents: readonly Player[],
    episodes: number,
    seed: number,
    yielder: Yielder,
  ): Promise<FinishedEpisode[]> {
    const { envContext, options } = this;
    const count = Math.min(options.envs, MAX_COPIES);
    this.open ??= {
      player: networkPlayer(policy.spec, envContext),
      vectorEnv: await openVectorEnv(envContext.env, {
        ...options,
        count,
        firstIndex: options.envs + USES.indexOf(this.use) * count,
        seed: deriveSeed(options.seed, Purpose.bestPolicy),
      }),
    };
    const { vectorEnv, player } = this.open;
    player.actor.load(policy);
    const session = { ...envContext, vectorEnv };
    return (await playEpisodes(session, { player, opponents, count: episodes, seed, yielder })).episodes;
  }

  async close(): Promise<void> {
    await this.open?.vectorEnv.close();
  }
}
