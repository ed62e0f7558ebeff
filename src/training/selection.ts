import type { ResolvedOptions } from "../base/options.js";
import type { Pacer } from "../base/pacer.js";
import { deriveSeed, Purpose } from "../base/random.js";
import type { Arrays, Stateful, Take } from "../base/stateful.js";
import { mean } from "../base/statistics.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { PolicyData } from "../policy/spec.js";
import { STEP_CAP } from "../rollout/collector.js";
import { Ground } from "./ground.js";
import type { Report } from "./progress.js";
import type { Run } from "./run.js";

/** By default there are at most this many evaluations, and they take at most this share of the environment's steps. */
const MOST_EVALUATIONS = 10;
const SHARE_OF_STEPS = 1 / 30;

/**
 * Evaluates the policy now and then, to find the best. It has copies and streams of its own, so training never
 * notices. Every evaluation plays the same episodes, and when it falls due depends on steps alone. In
 * competitive self-play a return says nothing, and it goes by the league's ratings instead.
 */
export class Selection implements Stateful {
  /** The policy that has just become the best, until someone takes it to be stored. */
  unstored: PolicyData | undefined;
  evaluatedAt = 0;
  bestAt = 0;
  /** The best policy's mean return, or its rating. */
  bestScore = -Infinity;
  private readonly ground: Ground;
  private readonly options: ResolvedOptions;

  constructor(
    private readonly run: Run,
    private readonly env: EnvDefinition,
  ) {
    const { options, engine, learner } = run.trainer;
    this.options = options;
    this.ground = new Ground({ env, arena: engine.arena, masked: learner.actor.spec.masked }, options);
  }

  /** An evaluation that the user has asked for takes the place of the ratings. */
  get byRating(): boolean {
    const { evalEvery, evalEpisodes } = this.options;
    return this.run.trainer.league?.judge.strength !== undefined && evalEvery === "auto" && evalEpisodes === "auto";
  }

  /** Returns the mean return, if it was time to evaluate. */
  async consider({ steps, meanLength }: Report, pacer: Pacer): Promise<number | undefined> {
    const { evalEvery, evalEpisodes, envs } = this.options;
    const { league, learner } = this.run.trainer;
    if (league?.judge.strength && this.byRating) {
      if (league.admittedAt !== steps) return;
      this.evaluatedAt = steps;
      if (league.judge.leads)
        [this.unstored, this.bestAt, this.bestScore] = [learner.actor.save(), steps, league.judge.strength.rating];
      return;
    }
    // An environment that is live, or is run as one copy, may allow no more.
    if (evalEvery === "none" || (evalEvery === "auto" && (envs === 1 || this.env.live))) return;
    const length = meanLength ?? this.env.maxSteps ?? STEP_CAP;
    const episodes = evalEpisodes === "auto" ? Math.round(Math.max(10, Math.min(2000 / length, 1000))) : evalEpisodes;
    const due =
      evalEvery === "auto"
        ? steps - this.evaluatedAt >=
          Math.max(this.options.steps / MOST_EVALUATIONS, (episodes * length) / SHARE_OF_STEPS)
        : Math.floor(steps / evalEvery) > Math.floor(this.evaluatedAt / evalEvery);
    // The last policy is the best unless there is another to set it against.
    if (!due && !(this.run.finished && (this.evaluatedAt > 0 || evalEvery !== "auto"))) return;

    const policy = learner.actor.save();
    const seed = deriveSeed(this.options.seed, Purpose.selection);
    const opponent = league?.opponent ?? (league?.judge.strength && league.judge.chance);
    const finished = await this.ground.play(policy, opponent ? [opponent] : [], episodes, seed, pacer);
    const meanReturn = mean(finished.map((episode) => episode.return));
    this.evaluatedAt = steps;
    if (meanReturn >= this.bestScore) [this.unstored, this.bestAt, this.bestScore] = [policy, steps, meanReturn];
    return meanReturn;
  }

  save(): Arrays {
    return { best: Float64Array.of(this.evaluatedAt, this.bestAt, this.bestScore) };
  }

  load(take: Take): void {
    [this.evaluatedAt, this.bestAt, this.bestScore] = take("best");
  }

  close(): Promise<void> {
    return this.ground.close();
  }
}
