// Matches between one player and its opponents: seat assignment, outcomes and Elo ratings.
import { mean } from "../base/statistics.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import type { FinishedEpisode } from "../rollout/env-state.js";

/** Fractions of the games. A game is lost if any opponent's return was higher, and drawn if all were equal. */
export interface Outcomes {
  winRate: number;
  drawRate: number;
  lossRate: number;
}

/** A policy mapping that gives `seat` to player 0, and every other seat to player number `opponent`. */
export function oneAgainstRest(env: EnvDefinition, seat: number, opponent: number): number[] {
  return new Array(seatsOf(env)).fill(opponent).fill(0, seat, seat + 1);
}

/** A policy mapping for each episode. Player 0 meets every opponent from seat 0, then from seat 1, and so on. */
export function rotateSeats(env: EnvDefinition, opponents: number): (episode: number) => number[] {
  const seats = seatsOf(env);
  return (episode) => oneAgainstRest(env, Math.floor(episode / opponents) % seats, 1 + (episode % opponents));
}

/** Whether both player 0 and an opponent took part. In a world, all of one side's slots may stay empty. */
export function hasBothSides({ seats = [] }: FinishedEpisode): boolean {
  return new Set(seats.map(({ player }) => player > 0)).size === 2;
}

export function outcomesOf(episodes: readonly FinishedEpisode[]): Outcomes {
  const signs = episodes.map((episode) => {
    const margins = marginsOf(episode);
    return margins.some((margin) => margin < 0) ? -1 : Number(margins.some((margin) => margin > 0));
  });
  const fractionOf = (sign: number): number => signs.filter((found) => found === sign).length / signs.length;
  return { winRate: fractionOf(1), drawRate: fractionOf(0), lossRate: fractionOf(-1) };
}

/** Player 0's return minus the return of each of the opponent's seats. */
function marginsOf({ seats = [], return: own }: FinishedEpisode): number[] {
  return seats.filter(({ player }) => player > 0).map((seat) => own - seat.return);
}

/** The largest absolute margin in these games. */
export function maxMarginOf(episodes: readonly FinishedEpisode[]): number {
  return episodes.flatMap(marginsOf).reduce((widest, margin) => Math.max(widest, Math.abs(margin)), 0);
}

/**
 * The Elo rating at which the expected score of these games equals the actual score:
 *
 *   Σ 1 / (1 + 10^((opponent's rating − rating) / 400)) = Σ score
 *
 * A game scores ½ + margin / (2 · maxMargin), so a win by a large margin counts for more than a narrow one. `ratings`
 * are those of players 1, 2, …. An added draw with the last of them keeps the rating finite if every game is won.
 */
export function ratingOf(
  episodes: readonly FinishedEpisode[],
  ratings: readonly number[],
  maxMargin: number,
): { rating: number; standardError: number } {
  const games = ratings.map((_, index): number => (index === ratings.length - 1 ? 1 : 0));
  let score = 0.5;
  for (const episode of episodes) {
    const opponent = episode.seats?.find(({ player }) => player > 0);
    if (!opponent) continue;
    games[opponent.player - 1]++;
    score += (1 + mean(marginsOf(episode)) / (maxMargin || 1)) / 2;
  }
  const sum = (rating: number, term: (winProbability: number) => number): number =>
    ratings.reduce((total, other, index) => total + games[index] * term(1 / (1 + 10 ** ((other - rating) / 400))), 0);
  let [low, high] = [Math.min(...ratings) - 4000, Math.max(...ratings) + 4000];
  while (high - low > 0.01) {
    if (sum((low + high) / 2, (winProbability) => winProbability) < score) low = (low + high) / 2;
    else high = (low + high) / 2;
  }
  const information = sum(low, (winProbability) => winProbability * (1 - winProbability));
  return { rating: Math.round(low), standardError: 400 / Math.LN10 / Math.sqrt(information) };
}
