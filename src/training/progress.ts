import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { mean } from "../base/statistics.js";
import type { UpdateDiagnostics } from "../learner/diagnostics.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { Rating } from "../selfplay/elo-evaluator.js";

/** How many episodes the reported means, and `stopAt`, look back over. */
const WINDOW = 100;
/** The means reset once most running episodes exceed both this length and twice the longest recent one. */
const OVERDUE_LENGTH = 512;

/** The progress of a run. */
export interface TrainingStats {
  /** Decisions taken so far. */
  steps: number;
  /** Episodes that have ended so far, and how many of them the step cap cut short. */
  episodes: number;
  cutEpisodes: number;
  /** Over the last 100 episodes, in the environment's own units; null until one has ended, and once they stop ending. */
  meanReturn: number | null;
  meanLength: number | null;
  seconds: number;
  stepsPerSecond: number;
}

/** What `onReport` gets after each update. */
export interface Report extends TrainingStats, UpdateDiagnostics, Partial<Rating> {
  /** The number of this update, from 1. */
  update: number;
  /** The `steps` option. */
  totalSteps: number;
  /** Per step, over this batch. It shows progress where episodes never end. */
  meanReward: number;
  /** The share of the returns' variance that the critic predicted; null with no critic, or no variance. */
  explainedVariance: number | null;
  learningRate: number;
  /** In a run with a folder, after an update that was evaluated: the mean return of those episodes. */
  evalReturn?: number;
  /** The mean of each of the environment's own metrics, over the steps of this batch that gave it. */
  metrics: Record<string, number>;
}

/** Counts a run's steps and episodes. */
export class Progress implements Stateful {
  steps = 0;
  /** How many of the latest episodes the means are over. */
  recentEpisodes = 0;
  private episodes = 0;
  private cutEpisodes = 0;
  private readonly returns = new Float64Array(WINDOW);
  private readonly lengths = new Float64Array(WINDOW);
  private started = performance.now();

  /** `underWay` has the length so far of each episode that has not ended. */
  add(steps: number, finished: readonly FinishedEpisode[], underWay: readonly number[]): void {
    this.steps += steps;
    for (const episode of finished) {
      // Where the learner's slots all stayed empty, it has no return.
      if (episode.seats?.every(({ player }) => player > 0)) continue;
      this.returns[this.episodes % WINDOW] = episode.return;
      this.lengths[this.episodes % WINDOW] = episode.length;
      this.episodes++;
      this.recentEpisodes = Math.min(this.recentEpisodes + 1, WINDOW);
      if (episode.cut) this.cutEpisodes++;
    }
    const longest = Math.max(OVERDUE_LENGTH, 2 * Math.max(...this.recent(this.lengths)));
    if (underWay.filter((length) => length > longest).length > underWay.length / 2) this.recentEpisodes = 0;
  }

  save(): StateDict {
    const { steps, episodes, cutEpisodes, recentEpisodes } = this;
    const counts = Float64Array.of(steps, episodes, cutEpisodes, this.stats().seconds, recentEpisodes);
    return { counts, returns: this.returns.slice(), lengths: this.lengths.slice() };
  }

  load(read: StateReader): void {
    let seconds: number;
    [this.steps, this.episodes, this.cutEpisodes, seconds, this.recentEpisodes] = read("counts");
    this.started = performance.now() - 1000 * seconds;
    this.returns.set(read("returns"));
    this.lengths.set(read("lengths"));
  }

  reached(target: number | "none"): boolean {
    return target !== "none" && this.recentEpisodes === WINDOW && mean(this.returns) >= target;
  }

  stats(): TrainingStats {
    const { steps, episodes, cutEpisodes } = this;
    const meanOf = (ring: Float64Array): number | null => (this.recentEpisodes > 0 ? mean(this.recent(ring)) : null);
    const seconds = (performance.now() - this.started) / 1000;
    return {
      steps,
      episodes,
      cutEpisodes,
      meanReturn: meanOf(this.returns),
      meanLength: meanOf(this.lengths),
      seconds,
      stepsPerSecond: steps / seconds,
    };
  }

  /** The entries of the recent episodes, in a ring that is indexed by the episode's number. */
  private recent(ring: Float64Array): Float64Array {
    const { episodes, recentEpisodes } = this;
    if (recentEpisodes === WINDOW) return ring;
    return Float64Array.from({ length: recentEpisodes }, (_, age) => ring[(episodes - 1 - age) % WINDOW]);
  }
}
