import { deriveSeed, Purpose } from "../base/random.js";
import type { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import type { VectorEnv } from "../environment/vector-env.js";
import type { ResolvedOptions } from "../options/options.js";
import type { PolicyData } from "../policy/spec.js";
import { Collector, type Player } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { contested, rotateSeats } from "./match.js";
import { type EnvContext, type NetworkPlayer, networkPlayer } from "./players.js";

const MOST_COPIES = 10;
/** A run may have both open at once. Their copies are numbered in this order, after those of training. */
const USES = ["selection", "rating"] as const;

/** A run's own copies, for training and for trying out its policy, have indices below this. */
export function countOwnCopies({ envs }: ResolvedOptions): number {
  return envs + USES.length * Math.min(envs, MOST_COPIES);
}

/** An environment that is live, or is run as one copy, may allow no more. */
export function allowsMoreCopies({ live }: EnvDefinition, { envs }: Pick<ResolvedOptions, "envs">): boolean {
  return !live && envs > 1;
}

/** Where a run tries out its policy: copies and streams of its own, so that training never notices. */
export class Evaluator {
  private open: { vectorEnv: VectorEnv; player: NetworkPlayer } | undefined;

  constructor(
    private readonly envContext: EnvContext,
    private readonly options: ResolvedOptions,
    private readonly use: (typeof USES)[number],
  ) {}

  /** The policy takes each seat in turn against each opponent in turn, or all the seats if there is none. */
  async play(
    policy: PolicyData,
    opponents: readonly Player[],
    episodes: number,
    seed: number,
    yielder: Yielder,
  ): Promise<FinishedEpisode[]> {
    const { envContext, options } = this;
    const count = Math.min(options.envs, MOST_COPIES);
    this.open ??= {
      player: networkPlayer(policy.spec, envContext),
      vectorEnv: await openVectorEnv(envContext.env, {
        ...options,
        count,
        firstIndex: options.envs + USES.indexOf(this.use) * count,
        seed: deriveSeed(options.seed, Purpose.selection),
      }),
    };
    const { vectorEnv, player } = this.open;
    player.actor.load(policy);
    const cast = opponents.length > 0 ? rotateSeats(envContext.env, opponents.length) : undefined;
    const collector = new Collector(vectorEnv, {
      players: [player, ...opponents],
      cast,
      seed,
      maxSteps: envContext.env.maxSteps,
    });
    const finished = await collector.collectEpisodes(0, episodes, yielder);
    await vectorEnv.takeMetrics();
    return cast ? contested(finished) : finished;
  }

  async close(): Promise<void> {
    await this.open?.vectorEnv.close();
  }
}
