import { deriveSeed, Purpose } from "../base/random.js";
import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { mean } from "../base/statistics.js";
import type { Yielder } from "../base/yielder.js";
import { seatsOf } from "../environment/contract.js";
import { Evaluator } from "../evaluation/evaluator.js";
import { maxMarginOf, outcomesOf, ratingOf } from "../evaluation/match.js";
import { type EnvContext, playerOf } from "../evaluation/players.js";
import type { ResolvedOptions } from "../options/options.js";
import type { PolicyData } from "../policy/spec.js";
import type { Player } from "../rollout/collector.js";

/** Measures a policy in competitive self-play, where the mean return says nothing about skill. */
export interface Rating {
  /** The fraction of games that the policy won against a random player. */
  winRate: number;
  /** The number of games against the random player. */
  gamesAgainstRandom: number;
  /** The policy's mean return in those games. */
  returnAgainstRandom: number;
  /** The Elo rating, from those games and from games against past policies. A random player's rating is 0. */
  rating: number;
}

/** A rating plays about this many games for each training episode, within the following limits. */
const GAMES_PER_EPISODE = 1 / 8;
export const MIN_GAMES = 40;
const MAX_GAMES = 2000;
/** A run's last rating is the one that users quote, so it has more games. */
const MIN_FINAL_GAMES = 600;
/** The policy meets each opponent from every seat, unless there are more seats than this. */
const MAX_SEATS = 8;

/** Gives Elo ratings to a run's policies, in games that are separate from training. */
export class EloEvaluator implements Stateful {
  /** The most recent rating, if there has been one. */
  latest: Rating | undefined;
  /** Whether that rating is the highest so far, within its error. A tie goes to the later, more trained policy. */
  isBest = false;
  /** The standard error of the most recent rating. */
  ratingError = 0;
  readonly randomPlayer: Player;
  private bestRating = -Infinity;
  private maxMargin = 0;
  private readonly evaluator: Evaluator;

  constructor(
    private readonly envContext: EnvContext,
    private readonly options: ResolvedOptions,
  ) {
    this.randomPlayer = playerOf("random", envContext);
    this.evaluator = new Evaluator(envContext, options, "rating");
  }

  /**
   * Plays against every past policy: against only the latest, a policy that cycles would seem to improve for ever. The
   * random player gets a third of the games. `played` is the number of training episodes since the last rating.
   */
  async rate(
    policy: PolicyData,
    pastPolicies: readonly { player: Player; rating: number }[],
    { steps, played, last }: { steps: number; played: number; last: boolean },
    yielder: Yielder,
  ): Promise<void> {
    const randoms = new Array(Math.ceil(pastPolicies.length / 2) || 1).fill({ player: this.randomPlayer, rating: 0 });
    const opponents: typeof pastPolicies = [...randoms, ...pastPolicies];
    const [players, ratings] = [opponents.map(({ player }) => player), opponents.map(({ rating }) => rating)];
    const round = opponents.length * Math.min(seatsOf(this.envContext.env), MAX_SEATS);
    const minimum = last ? Math.max(MIN_GAMES, Math.min(MIN_FINAL_GAMES, played)) : MIN_GAMES;
    const count = round * Math.ceil(Math.max(minimum, Math.min(played * GAMES_PER_EPISODE, MAX_GAMES)) / round);
    const seed = deriveSeed(deriveSeed(this.options.seed, Purpose.rating), steps);
    const games = await this.evaluator.play(policy, players, count, seed, yielder);
    const againstRandom = games.filter(({ seats }) => seats?.every(({ player }) => player <= randoms.length));
    this.isBest = false;
    if (againstRandom.length === 0) return;

    this.maxMargin = Math.max(this.maxMargin, maxMarginOf(games));
    const { rating, standardError } = ratingOf(games, ratings, this.maxMargin);
    const returnAgainstRandom = mean(againstRandom.map((game) => game.return));
    const { winRate } = outcomesOf(againstRandom);
    this.latest = { winRate, gamesAgainstRandom: againstRandom.length, returnAgainstRandom, rating };
    this.ratingError = standardError;
    this.isBest = rating + 2 * standardError >= this.bestRating;
    this.bestRating = Math.max(this.bestRating, rating - standardError);
  }

  /** Makes the next rating count as the highest so far, whatever its value. */
  resetBest(): void {
    this.bestRating = -Infinity;
  }

  save(): StateDict {
    const { winRate = -1, returnAgainstRandom = 0, rating = 0, gamesAgainstRandom = 0 } = this.latest ?? {};
    const numbers = [this.bestRating, this.maxMargin, winRate, returnAgainstRandom, rating, gamesAgainstRandom];
    return { standing: Float64Array.from(numbers) };
  }

  load(read: StateReader): void {
    const [bestRating, maxMargin, winRate, returnAgainstRandom, rating, gamesAgainstRandom] = read("standing");
    [this.bestRating, this.maxMargin] = [bestRating, maxMargin];
    this.latest = winRate < 0 ? undefined : { winRate, gamesAgainstRandom, returnAgainstRandom, rating };
  }

  close(): Promise<void> {
    return this.evaluator.close();
  }
}
