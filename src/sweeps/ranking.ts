// Ranks candidates by the interquartile mean with bootstrap intervals, as Agarwal and others (2021) advise for few seeds.

import { RandomStream } from "../base/random.js";
import { mean } from "../base/statistics.js";
import type { Options } from "../options/options.js";

/** The result of training one candidate with one seed: either a score or an error. */
export interface TrialResult {
  /** The trial's run folder. */
  readonly folder: string;
  readonly seed: number;
  readonly score?: number;
  readonly error?: string;
}

export interface Ranked {
  readonly varied: Options;
  readonly options: Options;
  readonly trials: readonly TrialResult[];
  /** The interquartile mean of the trials' scores; null if all failed. */
  readonly score: number | null;
  /** The 95% bootstrap interval of `score`; null with fewer than two scores. */
  readonly interval: readonly [number, number] | null;
}

const RESAMPLES = 2000;

/** The mean without the lowest and the highest quarter, each rounded down. */
export function interquartileMean(scores: readonly number[]): number {
  const cut = Math.floor(scores.length / 4);
  const sorted = Float64Array.from(scores).sort();
  return mean(sorted.subarray(cut, scores.length - cut));
}

/** The middle 95% of the interquartile means of the scores, resampled with replacement. */
export function bootstrapInterval(scores: readonly number[]): [number, number] {
  const { random } = new RandomStream(1);
  const resample = (): number => interquartileMean(scores.map(() => scores[random.int(scores.length)]));
  const means = Float64Array.from({ length: RESAMPLES }, resample).sort();
  return [means[0.025 * RESAMPLES], means[0.975 * RESAMPLES - 1]];
}

export function countFailures({ trials }: Pick<Ranked, "trials">): number {
  return trials.filter(({ score }) => score === undefined).length;
}

/** Sorts candidates by descending score, with unscored ones last. A tie goes to the one with fewer failed trials. */
export function rank(candidates: readonly Pick<Ranked, "varied" | "options" | "trials">[]): Ranked[] {
  const scoreOf = ({ score }: Ranked): number => score ?? -Number.MAX_VALUE;
  return candidates
    .map(({ varied, options, trials }): Ranked => {
      const scores = trials.flatMap(({ score }) => score ?? []);
      const score = scores.length > 0 ? interquartileMean(scores) : null;
      return { varied, options, trials, score, interval: scores.length > 1 ? bootstrapInterval(scores) : null };
    })
    .sort((one, other) => scoreOf(other) - scoreOf(one) || countFailures(one) - countFailures(other));
}
