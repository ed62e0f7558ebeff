import type { ResolvedOptions } from "../../base/options.js";
import type { Pacer } from "../../base/pacer.js";
import { deriveSeed, Purpose, type Random } from "../../base/random.js";
import type { Arrays, Stateful, Take } from "../../base/stateful.js";
import { mean } from "../../base/statistics.js";
import { seatsOf } from "../../environment/contract.js";
import type { Actor } from "../../policy/actor.js";
import type { Player } from "../../rollout/collector.js";
import type { FinishedEpisode } from "../../rollout/lane.js";
import type { Table } from "../../rollout/rollout.js";
import { saveParts } from "../checkpoint.js";
import { Ground } from "../ground.js";
import { type Contender, playerOf, type Venue } from "../players.js";
import { pullToward } from "./anchor.js";
import { against, outcomesOf, ratingOf, stakesOf } from "./match.js";
import { Pool } from "./pool.js";
import { Rivalry } from "./rivalry.js";

/** How good a policy is in competitive self-play, where its mean return says nothing. */
export interface Strength {
  /** The share of games that it won against a random player. */
  winRate: number;
  /** Its mean return in those games. */
  returnAgainstRandom: number;
  /** Its Elo rating from those games and from games against past selves. A random player's is 0. */
  rating: number;
}

/** A run is rated, and joins the pool, at this many even marks; and more often while it is young, if it is long. */
const MARKS = 32;
/** The games of a rating take about this share of the environment's steps, within these bounds on their number. */
const SHARE_OF_STEPS = 1 / 8;
const [LEAST_GAMES, MOST_GAMES] = [40, 2000];

/** Who a learner plays against, and how it measures up to them. */
export class League implements Stateful {
  /** The learner, the user's opponent if there is one, then the pool's members. */
  readonly players: Player[];
  readonly opponent: Player | undefined;
  /** As of the latest rating, if there has been one. */
  strength: Strength | undefined;
  ratedAt = 0;
  /** Whether that rating was the highest so far, within its error. Of two policies that tie, the later has seen more. */
  leads = false;
  private peak = -Infinity;
  private stakes = 0;
  /** The episodes that have ended since then. */
  private played = 0;
  readonly chance: Player;
  private readonly rivalry: Rivalry;
  private readonly pool: Pool;
  private readonly ground: Ground;

  constructor(
    self: Player,
    private readonly actor: Actor,
    private readonly venue: Venue,
    private readonly options: ResolvedOptions,
    opponent: Contender | undefined,
  ) {
    this.opponent = opponent && playerOf(opponent, venue);
    this.players = this.opponent ? [self, this.opponent] : [self];
    this.chance = playerOf("random", venue);
    this.rivalry = new Rivalry(venue.env);
    this.pool = new Pool(options.poolSize ?? 0, venue, actor.save(), this.players);
    this.ground = new Ground(venue, options);
  }

  /** In an episode the learner has one seat against the user's opponent or a past self, or else it has them all. */
  readonly cast = (_episode: number, random: Random): number[] | undefined => {
    const { opponentShare = 0, poolShare = 0 } = this.options;
    const { length } = this.pool.members;
    const { env } = this.venue;
    if (random() < opponentShare) return against(env, random.int(seatsOf(env)), 1);
    if (length === 0 || random() >= poolShare) return undefined;
    return against(env, random.int(seatsOf(env)), this.players.length - 1 - random.int(length));
  };

  /** Call once a batch has its advantages. */
  async steady(table: Table, rows: Int32Array, pacer: Pacer): Promise<void> {
    const latest = this.pool.byAge.at(-1);
    if (latest && this.options.anchor) await pullToward(latest.player.actor, this.options.anchor, table, rows, pacer);
  }

  /** Call after each update. When it is time, it rates the policy and admits it to the pool. */
  async follow(episodes: readonly FinishedEpisode[], steps: number, last: boolean, pacer: Pacer): Promise<void> {
    const { options, pool, ground } = this;
    this.played += episodes.length;
    if (options.opponentShare === 1 || !this.rivalry.observe(episodes)) return;
    const interval = Math.min(options.steps / MARKS, Math.max(this.ratedAt / 2, 50_000));
    if (!last && this.ratedAt > 0 && (steps - this.ratedAt < interval || this.played < LEAST_GAMES)) return;

    const policy = this.actor.save();
    // A live environment may allow no more copies.
    if (!this.venue.env.live) {
      const rivals = pool.byAge;
      const seats = seatsOf(this.venue.env);
      const wanted = Math.max(LEAST_GAMES, Math.min(this.played * SHARE_OF_STEPS, MOST_GAMES));
      const seed = deriveSeed(deriveSeed(options.seed, Purpose.rating), steps);
      // All the pool is played, or a policy that went round in circles would seem to rise for ever. Chance has a third of the games.
      const chances = new Array<Player>(Math.ceil(rivals.length / 2) || 1).fill(this.chance);
      const opponents = [...chances, ...rivals.map(({ player }) => player)];
      const round = seats * opponents.length;
      const finished = await ground.play(policy, opponents, round * Math.ceil(wanted / round), seed, pacer);
      this.stakes = Math.max(this.stakes, stakesOf(finished));
      const ratings = [...chances.map(() => 0), ...rivals.map((rival) => rival.rating)];
      const { rating, standardError } = ratingOf(finished, ratings, this.stakes);
      const againstChance = finished.filter((game) => game.seats?.every(({ player }) => player <= chances.length));
      const returnAgainstRandom = mean(againstChance.map((game) => game.return));
      this.strength = { winRate: outcomesOf(againstChance).winRate, returnAgainstRandom, rating };
      this.leads = rating + 2 * standardError >= this.peak;
      this.peak = Math.max(this.peak, rating - standardError);
    }
    pool.admit(policy, steps, this.strength?.rating ?? 0);
    [this.ratedAt, this.played] = [steps, 0];
  }

  save(): Arrays {
    const { ratedAt, played, peak, stakes, rivalry, pool } = this;
    const { winRate = -1, returnAgainstRandom = 0, rating = 0 } = this.strength ?? {};
    const standing = Float64Array.of(ratedAt, played, peak, stakes, winRate, returnAgainstRandom, rating);
    return { standing, ...saveParts({ rivalry, pool }) };
  }

  load(take: Take): void {
    const [ratedAt, played, peak, stakes, winRate, returnAgainstRandom, rating] = take("standing");
    Object.assign(this, { ratedAt, played, peak, stakes });
    this.strength = winRate < 0 ? undefined : { winRate, returnAgainstRandom, rating };
    this.rivalry.load((name) => take(`rivalry.${name}`));
    this.pool.load((name) => take(`pool.${name}`));
  }

  close(): Promise<void> {
    return this.ground.close();
  }
}
