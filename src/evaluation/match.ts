// Games of one player against others: who sits where, who won, and what rating that earns.
import { mean } from "../base/statistics.js";
import { type EnvDefinition, seatsOf } from "../environment/contract.js";
import type { FinishedEpisode } from "../rollout/env-state.js";

/** Shares of the games. A loss is a game in which another seat's return was higher, and a draw one in which all were equal. */
export interface Outcomes {
  winRate: number;
  drawRate: number;
  lossRate: number;
}

/** A cast in which player 0 has one seat, and `opponent` all the others. */
export function against(env: EnvDefinition, seat: number, opponent: number): number[] {
  return new Array(seatsOf(env)).fill(opponent).fill(0, seat, seat + 1);
}

/** Player 0 meets each opponent in turn from the first seat, then from the second, and so on. */
export function rotateSeats(env: EnvDefinition, opponents: number): (episode: number) => number[] {
  const seats = seatsOf(env);
  return (episode) => against(env, Math.floor(episode / opponents) % seats, 1 + (episode % opponents));
}

/** Without the games in which either side's slots stayed empty. */
export function contested(episodes: readonly FinishedEpisode[]): FinishedEpisode[] {
  return episodes.filter(({ seats = [] }) => new Set(seats.map(({ player }) => player > 0)).size === 2);
}

export function outcomesOf(episodes: readonly FinishedEpisode[]): Outcomes {
  const signs = episodes.map((episode) => {
    const margins = marginsOf(episode);
    return margins.some((margin) => margin < 0) ? -1 : Number(margins.some((margin) => margin > 0));
  });
  const share = (sign: number): number => signs.filter((found) => found === sign).length / signs.length;
  return { winRate: share(1), drawRate: share(0), lossRate: share(-1) };
}

/** How much more player 0 earned than each of the opponent's seats. */
function marginsOf({ seats = [], return: own }: FinishedEpisode): number[] {
  return seats.filter(({ player }) => player > 0).map((seat) => own - seat.return);
}

/** The widest margin of these games. */
export function maxMarginOf(episodes: readonly FinishedEpisode[]): number {
  return episodes.flatMap(marginsOf).reduce((widest, margin) => Math.max(widest, Math.abs(margin)), 0);
}

/**
 * The Elo rating at which the expected score of these games is the score that was got:
 *
 *   Σ 1 / (1 + 10^((opponent's rating − rating) / 400)) = Σ score
 *
 * A game scores ½ + margin / (2 · stakes), so in a game for chips a large pot counts for more than a small one.
 * `ratings` are those of players 1, 2, …. One more game, a draw with the last of them, keeps a clean sweep finite.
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
  const sum = (rating: number, term: (chance: number) => number): number =>
    ratings.reduce((total, other, index) => total + games[index] * term(1 / (1 + 10 ** ((other - rating) / 400))), 0);
  let [low, high] = [Math.min(...ratings) - 4000, Math.max(...ratings) + 4000];
  while (high - low > 0.01) {
    if (sum((low + high) / 2, (chance) => chance) < score) low = (low + high) / 2;
    else high = (low + high) / 2;
  }
  const information = sum(low, (chance) => chance * (1 - chance));
  return { rating: Math.round(low), standardError: 400 / Math.LN10 / Math.sqrt(information) };
}
