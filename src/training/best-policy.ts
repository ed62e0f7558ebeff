import { deriveSeed, Purpose } from "../base/random.js";
import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { mean, standardError } from "../base/statistics.js";
import type { Yielder } from "../base/yielder.js";
import { allowsMoreCopies, Evaluator } from "../evaluation/evaluator.js";
import type { ResolvedOptions } from "../options/options.js";
import type { PolicyData } from "../policy/spec.js";
import { STEP_CAP } from "../rollout/collector.js";
import type { Report } from "./progress.js";
import type { Trainer } from "./trainer.js";

/** By default there are at most this many evaluations, and they take at most this share of the environment's steps. */
const MAX_EVALUATIONS = 10;
const SHARE_OF_STEPS = 1 / 30;
const MIN_EPISODES = 10;
/** A paired re-evaluation, and the last measurement of the best policy, have this many times the episodes of an evaluation. */
const REEVALUATION_FACTOR = 3;

/** A best policy: when it was taken, and its mean return or its rating. */
export interface Best {
  readonly steps: number;
  readonly meanReturn?: number;
  readonly rating?: number;
  readonly standardError: number | null;
}

/**
 * Evaluates the policy at intervals, and keeps the best. It uses separate environments and seeds, so it does not affect
 * training, and its schedule depends only on the step count. In competitive self-play a return means nothing, so it
 * goes by the league's Elo ratings instead.
 *
 * The highest of several noisy scores is mostly noise. So the latest policy always becomes the best, unless it scores
 * lower and then also loses a paired re-evaluation on new episodes by more than two standard errors.
 */
export class BestPolicyTracker implements Stateful {
  /** The best policy, once there has been an evaluation. */
  policy: PolicyData | undefined;
  evaluatedAt = 0;
  private bestAt = 0;
  /** The best policy's score on the episodes that every evaluation plays. */
  private score = -Infinity;
  /** How many episodes that score is over; 0 if that is unknown. */
  private scoredEpisodes = 0;
  /** The mean return or rating to report for it, and its standard error: −1 if that is unknown. */
  private reported = [0, 0];
  private readonly evaluator: Evaluator;
  private readonly options: ResolvedOptions;

  constructor(private readonly trainer: Trainer) {
    const { env, options, device, learner } = trainer;
    this.options = options;
    this.evaluator = new Evaluator(
      { env, arena: device.arena, masked: learner.actor.spec.masked },
      options,
      "bestPolicy",
    );
  }

  get best(): Best | null {
    const [value, error] = this.reported;
    if (!this.policy) return null;
    return {
      steps: this.bestAt,
      [this.byRating ? "rating" : "meanReturn"]: value,
      standardError: error < 0 ? null : error,
    };
  }

  /** An evaluation that the user has asked for takes the place of the ratings. */
  private get byRating(): boolean {
    const { evalEvery, evalEpisodes } = this.options;
    return this.trainer.sampler.league?.elo.latest !== undefined && evalEvery === "auto" && evalEpisodes === "auto";
  }

  /** Returns the latest policy's mean return, if it was time to evaluate. */
  async afterUpdate({ steps, meanLength }: Report, yielder: Yielder): Promise<number | undefined> {
    const { learner, env } = this.trainer;
    const { league } = this.trainer.sampler;
    if (league?.elo.latest && this.byRating) {
      if (league.lastSnapshotAt !== steps) return;
      const { isBest, latest, ratingError } = league.elo;
      this.evaluatedAt = steps;
      if (isBest)
        [this.policy, this.bestAt, this.reported] = [learner.savePolicy(), steps, [latest.rating, ratingError]];
      return;
    }
    const episodes = this.episodesDue(steps, meanLength ?? env.maxSteps ?? STEP_CAP);
    return episodes > 0 ? this.evaluate(episodes, steps, yielder) : undefined;
  }

  /** Whether the best policy no longer gets its stored score, in the same episodes that gave it. */
  async scoreHasChanged(yielder: Yielder): Promise<boolean> {
    if (!this.policy || this.byRating || this.scoredEpisodes === 0) return false;
    const returns = await this.play(this.policy, this.scoredEpisodes, this.seed, yielder);
    return Math.fround(mean(returns)) !== Math.fround(this.score);
  }

  /** Call when the environment has changed. The best policy is scored afresh, and must beat the latest to stay. */
  async rescore(yielder: Yielder): Promise<void> {
    this.trainer.sampler.league?.elo.resetBest();
    if (this.byRating) this.policy = undefined;
    if (!this.policy) return;
    const episodes = this.scoredEpisodes || MIN_EPISODES;
    const returns = await this.play(this.policy, episodes, this.seed, yielder);
    [this.score, this.scoredEpisodes, this.reported] = [mean(returns), episodes, meanAndError(returns)];
    await this.evaluate(episodes, this.trainer.progress.steps, yielder);
  }

  private get seed(): number {
    return deriveSeed(this.options.seed, Purpose.bestPolicy);
  }

  private async evaluate(episodes: number, steps: number, yielder: Yielder): Promise<number | undefined> {
    const { seed } = this;
    const latest = this.trainer.learner.savePolicy();
    const returns = await this.play(latest, episodes, seed, yielder);
    if (returns.length === 0) return;
    let { policy, bestAt, score, scoredEpisodes, reported } = this;
    const playMore = (one: PolicyData, use: number): Promise<number[]> =>
      this.play(one, REEVALUATION_FACTOR * episodes, deriveSeed(deriveSeed(seed, steps), use), yielder);
    if (!policy || mean(returns) >= score || !clearlyAbove(await playMore(policy, 1), await playMore(latest, 1)))
      [policy, bestAt, score, scoredEpisodes, reported] = [
        latest,
        steps,
        mean(returns),
        episodes,
        meanAndError(returns),
      ];
    // Episodes that had no part in the choice give an unbiased estimate of its return.
    const fresh = this.trainer.finished ? await playMore(policy, 2) : [];
    if (fresh.length > 0) reported = meanAndError(fresh);
    Object.assign(this, { policy, bestAt, score, scoredEpisodes, reported, evaluatedAt: steps });
    return mean(returns);
  }

  save(): StateDict {
    return { best: Float64Array.of(this.evaluatedAt, this.bestAt, this.score, this.scoredEpisodes, ...this.reported) };
  }

  load(read: StateReader): void {
    [this.evaluatedAt, this.bestAt, this.score, this.scoredEpisodes, ...this.reported] = read("best");
  }

  close(): Promise<void> {
    return this.evaluator.close();
  }

  /** How many episodes to evaluate on now, given their usual length; 0 if it is not yet time. */
  private episodesDue(steps: number, length: number): number {
    const { evalEvery, evalEpisodes } = this.options;
    if (evalEvery === "none" || (evalEvery === "auto" && !allowsMoreCopies(this.trainer.env, this.options))) return 0;
    const size = length * (this.trainer.env.agents ?? 1);
    const episodes =
      evalEpisodes === "auto" ? Math.round(Math.max(MIN_EPISODES, Math.min(2000 / size, 1000))) : evalEpisodes;
    const due =
      evalEvery === "auto"
        ? steps - this.evaluatedAt >= Math.max(this.options.steps / MAX_EVALUATIONS, (episodes * size) / SHARE_OF_STEPS)
        : Math.floor(steps / evalEvery) > Math.floor(this.evaluatedAt / evalEvery);
    // The last policy is the best unless there is an earlier one to compare it with.
    return due || (this.trainer.finished && (this.evaluatedAt > 0 || evalEvery !== "auto")) ? episodes : 0;
  }

  private async play(policy: PolicyData, episodes: number, seed: number, yielder: Yielder): Promise<number[]> {
    const { league } = this.trainer.sampler;
    const opponent = league?.opponent ?? (league?.elo.latest && league.elo.randomPlayer);
    const finished = await this.evaluator.play(policy, opponent ? [opponent] : [], episodes, seed, yielder);
    return finished.map((episode) => episode.return);
  }
}

function meanAndError(returns: readonly number[]): number[] {
  return [mean(returns), returns.length > 1 ? standardError(returns) : -1];
}

/** Whether one policy's returns beat another's in the same episodes, by more than two standard errors. */
function clearlyAbove(returns: readonly number[], others: readonly number[]): boolean {
  const margins = returns.slice(0, others.length).map((value, episode) => value - others[episode]);
  return mean(margins) > 2 * standardError(margins);
}
