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

/** How good a policy is in competitive self-play, where its mean return says nothing. */
export interface Rating {
  /** The share of games that it won against a random player. */
  winRate: number;
  /** How many games that is of. */
  gamesAgainstRandom: number;
  /** Its mean return in those games. */
  returnAgainstRandom: number;
  /** Its Elo rating from those games and from games against past selves. A random player's is 0. */
  rating: number;
}

/** The games of a rating take about this share of the environment's steps, within these bounds on their number. */
const SHARE_OF_STEPS = 1 / 8;
export const LEAST_GAMES = 40;
const MOST_GAMES = 2000;
/** A run's last rating is the one that users quote, so it has more games. */
const LEAST_FINAL_GAMES = 600;
/** Each opponent is met from every seat, unless there are more than this. */
const MOST_SEATS = 8;

/** Rates a run's policies, in games of their own. */
export class EloEvaluator implements Stateful {
  /** As of the latest rating, if there has been one. */
  strength: Rating | undefined;
  /** Whether that rating was the highest so far, within its error. Of two policies that tie, the later has seen more. */
  leads = false;
  /** The standard error of that rating. */
  ratingError = 0;
  readonly chance: Player;
  private peak = -Infinity;
  private maxMargin = 0;
  private readonly evaluator: Evaluator;

  constructor(
    private readonly envContext: EnvContext,
    private readonly options: ResolvedOptions,
  ) {
    this.chance = playerOf("random", envContext);
    this.evaluator = new Evaluator(envContext, options, "rating");
  }

  /**
   * Plays all the rivals, or a policy that went round in circles would seem to rise for ever. Chance has a third of the
   * games. `played` is how many episodes training has had since the last rating.
   */
  async rate(
    policy: PolicyData,
    rivals: readonly { player: Player; rating: number }[],
    { steps, played, last }: { steps: number; played: number; last: boolean },
    yielder: Yielder,
  ): Promise<void> {
    const chances = new Array(Math.ceil(rivals.length / 2) || 1).fill({ player: this.chance, rating: 0 });
    const field: typeof rivals = [...chances, ...rivals];
    const round = field.length * Math.min(seatsOf(this.envContext.env), MOST_SEATS);
    const least = last ? Math.max(LEAST_GAMES, Math.min(LEAST_FINAL_GAMES, played)) : LEAST_GAMES;
    const count = round * Math.ceil(Math.max(least, Math.min(played * SHARE_OF_STEPS, MOST_GAMES)) / round);
    const seed = deriveSeed(deriveSeed(this.options.seed, Purpose.rating), steps);
    const games = await this.evaluator.play(
      policy,
      field.map(({ player }) => player),
      count,
      seed,
      yielder,
    );
    const againstChance = games.filter(({ seats }) => seats?.every(({ player }) => player <= chances.length));
    this.leads = false;
    if (againstChance.length === 0) return;

    this.maxMargin = Math.max(this.maxMargin, maxMarginOf(games));
    const { rating, standardError } = ratingOf(
      games,
      field.map((rival) => rival.rating),
      this.maxMargin,
    );
    const returnAgainstRandom = mean(againstChance.map((game) => game.return));
    const { winRate } = outcomesOf(againstChance);
    this.strength = { winRate, gamesAgainstRandom: againstChance.length, returnAgainstRandom, rating };
    this.ratingError = standardError;
    this.leads = rating + 2 * standardError >= this.peak;
    this.peak = Math.max(this.peak, rating - standardError);
  }

  /** Makes the next rating the highest so far, whatever it is. */
  forgetPeak(): void {
    this.peak = -Infinity;
  }

  save(): StateDict {
    const { winRate = -1, returnAgainstRandom = 0, rating = 0, gamesAgainstRandom = 0 } = this.strength ?? {};
    return {
      standing: Float64Array.of(this.peak, this.maxMargin, winRate, returnAgainstRandom, rating, gamesAgainstRandom),
    };
  }

  load(read: StateReader): void {
    const [peak, maxMargin, winRate, returnAgainstRandom, rating, gamesAgainstRandom] = read("standing");
    [this.peak, this.maxMargin] = [peak, maxMargin];
    this.strength = winRate < 0 ? undefined : { winRate, gamesAgainstRandom, returnAgainstRandom, rating };
  }

  close(): Promise<void> {
    return this.evaluator.close();
  }
}
