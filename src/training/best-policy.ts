import { deriveSeed, Purpose } from "../base/random.js";
import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { mean, standardError } from "../base/statistics.js";
import type { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { allowsMoreCopies, Evaluator } from "../evaluation/evaluator.js";
import type { ResolvedOptions } from "../options/options.js";
import type { PolicyData } from "../policy/spec.js";
import { STEP_CAP } from "../rollout/collector.js";
import type { Report } from "./progress.js";
import type { Run } from "./run.js";

/** By default there are at most this many evaluations, and they take at most this share of the environment's steps. */
const MOST_EVALUATIONS = 10;
const SHARE_OF_STEPS = 1 / 30;
const LEAST_EPISODES = 10;
/** A playoff, and the last measurement of the best policy, have this many times the episodes of an evaluation. */
const CAREFUL_FACTOR = 3;

/** A best policy: when it was taken, and its mean return or its rating. */
export interface Best {
  readonly steps: number;
  readonly meanReturn?: number;
  readonly rating?: number;
  readonly standardError: number | null;
}

/**
 * Evaluates the policy now and then, to find the best. It has copies and streams of its own, so training never
 * notices, and when an evaluation falls due depends on steps alone. In competitive self-play a return says nothing,
 * and it goes by the league's ratings instead.
 *
 * The highest of several noisy scores is mostly luck. So the latest policy always becomes the best, unless it scores
 * lower and then also loses a playoff on new episodes by more than two standard errors.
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
  /** The figure to announce for it, and its standard error: −1 if that is unknown. */
  private figure = [0, 0];
  private readonly evaluator: Evaluator;
  private readonly options: ResolvedOptions;

  constructor(
    private readonly run: Run,
    private readonly env: EnvDefinition,
  ) {
    const { options, engine, learner } = run.trainer;
    this.options = options;
    this.evaluator = new Evaluator(
      { env, arena: engine.arena, masked: learner.actor.spec.masked },
      options,
      "bestPolicy",
    );
  }

  get best(): Best | null {
    const [value, error] = this.figure;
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
    return this.run.trainer.league?.elo.latest !== undefined && evalEvery === "auto" && evalEpisodes === "auto";
  }

  /** Returns the latest policy's mean return, if it was time to evaluate. */
  async consider({ steps, meanLength }: Report, yielder: Yielder): Promise<number | undefined> {
    const { league, learner } = this.run.trainer;
    if (league?.elo.latest && this.byRating) {
      if (league.lastSnapshotAt !== steps) return;
      const { isBest, latest, ratingError } = league.elo;
      this.evaluatedAt = steps;
      if (isBest) [this.policy, this.bestAt, this.figure] = [learner.savePolicy(), steps, [latest.rating, ratingError]];
      return;
    }
    const episodes = this.episodesDue(steps, meanLength ?? this.env.maxSteps ?? STEP_CAP);
    return episodes > 0 ? this.evaluate(episodes, steps, yielder) : undefined;
  }

  /** Whether the best policy no longer gets its stored score, in the very episodes that gave it. */
  async scoreHasChanged(yielder: Yielder): Promise<boolean> {
    if (!this.policy || this.byRating || this.scoredEpisodes === 0) return false;
    const returns = await this.play(this.policy, this.scoredEpisodes, this.seed, yielder);
    return Math.fround(mean(returns)) !== Math.fround(this.score);
  }

  /** Call when the environment has changed. The best policy is scored afresh, and must beat the latest to stay. */
  async reconsider(yielder: Yielder): Promise<void> {
    this.run.trainer.league?.elo.resetBest();
    if (this.byRating) this.policy = undefined;
    if (!this.policy) return;
    const episodes = this.scoredEpisodes || LEAST_EPISODES;
    const returns = await this.play(this.policy, episodes, this.seed, yielder);
    [this.score, this.scoredEpisodes, this.figure] = [mean(returns), episodes, figureOf(returns)];
    await this.evaluate(episodes, this.run.progress.steps, yielder);
  }

  private get seed(): number {
    return deriveSeed(this.options.seed, Purpose.bestPolicy);
  }

  private async evaluate(episodes: number, steps: number, yielder: Yielder): Promise<number | undefined> {
    const { seed } = this;
    const latest = this.run.trainer.learner.savePolicy();
    const returns = await this.play(latest, episodes, seed, yielder);
    if (returns.length === 0) return;
    let { policy, bestAt, score, scoredEpisodes, figure } = this;
    const careful = (one: PolicyData, use: number): Promise<number[]> =>
      this.play(one, CAREFUL_FACTOR * episodes, deriveSeed(deriveSeed(seed, steps), use), yielder);
    if (!policy || mean(returns) >= score || !clearlyAbove(await careful(policy, 1), await careful(latest, 1)))
      [policy, bestAt, score, scoredEpisodes, figure] = [latest, steps, mean(returns), episodes, figureOf(returns)];
    // Episodes that had no part in the choice give a return that the choice has not flattered.
    const fresh = this.run.finished ? await careful(policy, 2) : [];
    if (fresh.length > 0) figure = figureOf(fresh);
    Object.assign(this, { policy, bestAt, score, scoredEpisodes, figure, evaluatedAt: steps });
    return mean(returns);
  }

  save(): StateDict {
    return { best: Float64Array.of(this.evaluatedAt, this.bestAt, this.score, this.scoredEpisodes, ...this.figure) };
  }

  load(read: StateReader): void {
    [this.evaluatedAt, this.bestAt, this.score, this.scoredEpisodes, ...this.figure] = read("best");
  }

  close(): Promise<void> {
    return this.evaluator.close();
  }

  /** How many episodes to evaluate on now, given their usual length; 0 if it is not yet time. */
  private episodesDue(steps: number, length: number): number {
    const { evalEvery, evalEpisodes } = this.options;
    if (evalEvery === "none" || (evalEvery === "auto" && !allowsMoreCopies(this.env, this.options))) return 0;
    const size = length * (this.env.agents ?? 1);
    const episodes =
      evalEpisodes === "auto" ? Math.round(Math.max(LEAST_EPISODES, Math.min(2000 / size, 1000))) : evalEpisodes;
    const due =
      evalEvery === "auto"
        ? steps - this.evaluatedAt >=
          Math.max(this.options.steps / MOST_EVALUATIONS, (episodes * size) / SHARE_OF_STEPS)
        : Math.floor(steps / evalEvery) > Math.floor(this.evaluatedAt / evalEvery);
    // The last policy is the best unless there is another to set it against.
    return due || (this.run.finished && (this.evaluatedAt > 0 || evalEvery !== "auto")) ? episodes : 0;
  }

  private async play(policy: PolicyData, episodes: number, seed: number, yielder: Yielder): Promise<number[]> {
    const { league } = this.run.trainer;
    const opponent = league?.opponent ?? (league?.elo.latest && league.elo.randomPlayer);
    const finished = await this.evaluator.play(policy, opponent ? [opponent] : [], episodes, seed, yielder);
    return finished.map((episode) => episode.return);
  }
}

function figureOf(returns: readonly number[]): number[] {
  return [mean(returns), returns.length > 1 ? standardError(returns) : -1];
}

/** Whether one policy's returns beat another's in the same episodes, by more than two standard errors. */
function clearlyAbove(returns: readonly number[], others: readonly number[]): boolean {
  const margins = returns.slice(0, others.length).map((value, episode) => value - others[episode]);
  return mean(margins) > 2 * standardError(margins);
}
