import type { ResolvedOptions } from "../base/options.js";
import type { Pacer } from "../base/pacer.js";
import { deriveSeed, Purpose } from "../base/random.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { Copies } from "../environment/copies.js";
import { openCopies } from "../environment/hosts.js";
import type { PolicyData } from "../policy/spec.js";
import { Collector, type Player } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/lane.js";
import { contested, rotateSeats } from "./games/match.js";
import { type NetworkPlayer, networkPlayer, type Venue } from "./players.js";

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
export class Ground {
  private open: { copies: Copies; player: NetworkPlayer } | undefined;

  constructor(
    private readonly venue: Venue,
    private readonly options: ResolvedOptions,
    private readonly use: (typeof USES)[number],
  ) {}

  /** The policy takes each seat in turn against each opponent in turn, or all the seats if there is none. */
  async play(
    policy: PolicyData,
    opponents: readonly Player[],
    episodes: number,
    seed: number,
    pacer: Pacer,
  ): Promise<FinishedEpisode[]> {
    const { venue, options } = this;
    const count = Math.min(options.envs, MOST_COPIES);
    this.open ??= {
      player: networkPlayer(policy.spec, venue),
      copies: await openCopies(venue.env, {
        ...options,
        count,
        firstIndex: options.envs + USES.indexOf(this.use) * count,
        seed: deriveSeed(options.seed, Purpose.selection),
      }),
    };
    const { copies, player } = this.open;
    player.actor.load(policy);
    const cast = opponents.length > 0 ? rotateSeats(venue.env, opponents.length) : undefined;
    const collector = new Collector(copies, {
      players: [player, ...opponents],
      cast,
      seed,
      maxSteps: venue.env.maxSteps,
    });
    const finished = await collector.collectEpisodes(0, episodes, pacer);
    await copies.takeMetrics();
    return cast ? contested(finished) : finished;
  }

  async close(): Promise<void> {
    await this.open?.copies.close();
  }
}
