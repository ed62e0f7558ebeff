import { BLOCK_ROWS } from "../algorithms/models.js";
import type { ResolvedOptions } from "../base/options.js";
import type { Pacer } from "../base/pacer.js";
import { deriveSeed, Purpose } from "../base/random.js";
import type { Arrays, Stateful, Take } from "../base/stateful.js";
import { mean } from "../base/statistics.js";
import type { EnvDefinition } from "../environment/contract.js";
import type { Copies } from "../environment/copies.js";
import { openCopies } from "../environment/hosts.js";
import { Actor } from "../policy/actor.js";
import type { PolicyData } from "../policy/spec.js";
import { Collector, STEP_CAP } from "../rollout/collector.js";
import { Rollout } from "../rollout/rollout.js";
import { decideByActor } from "./players.js";
import type { Report } from "./progress.js";
import type { Run } from "./run.js";

/** By default there are at most this many evaluations, and they take at most this share of the environment's steps. */
const MOST_EVALUATIONS = 10;
const SHARE_OF_STEPS = 1 / 30;

/**
 * Evaluates the policy now and then, to find the best. It has copies and streams of its own, so training never
 * notices. Every evaluation plays the same episodes, and when it falls due depends on steps alone.
 */
export class Selection implements Stateful {
  /** The policy that has just become the best, until someone takes it to be stored. */
  unstored: PolicyData | undefined;
  evaluatedAt = 0;
  bestAt = 0;
  bestReturn = -Infinity;
  private ground: { copies: Copies; actor: Actor; collector: Collector } | undefined;
  private readonly options: ResolvedOptions;

  constructor(
    private readonly run: Run,
    private readonly env: EnvDefinition,
  ) {
    this.options = run.trainer.options;
  }

  /** Returns the mean return, if it was time to evaluate. */
  async consider({ steps, meanLength }: Report, pacer: Pacer): Promise<number | undefined> {
    const { evalEvery, evalEpisodes, envs } = this.options;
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

    const policy = this.run.trainer.learner.actor.save();
    this.ground ??= await this.open(policy);
    const { actor, collector, copies } = this.ground;
    actor.load(policy);
    const meanReturn = mean((await collector.collectEpisodes(0, episodes, pacer)).map((episode) => episode.return));
    await copies.takeMetrics();
    this.evaluatedAt = steps;
    if (meanReturn >= this.bestReturn) [this.unstored, this.bestAt, this.bestReturn] = [policy, steps, meanReturn];
    return meanReturn;
  }

  save(): Arrays {
    return { best: Float64Array.of(this.evaluatedAt, this.bestAt, this.bestReturn) };
  }

  load(take: Take): void {
    [this.evaluatedAt, this.bestAt, this.bestReturn] = take("best");
  }

  async close(): Promise<void> {
    await this.ground?.copies.close();
  }

  private async open({ spec }: PolicyData): Promise<NonNullable<Selection["ground"]>> {
    const { env, options } = this;
    const { arena } = this.run.trainer.engine;
    const seed = deriveSeed(options.seed, Purpose.selection);
    const actor = new Actor(arena, spec, BLOCK_ROWS);
    const count = Math.min(options.envs, 10);
    const rollout = new Rollout(arena, actor.layouts, spec.masked, count);
    const copies = await openCopies(env, { ...options, count, seed });
    const settings = {
      decide: decideByActor(actor, 1),
      seed,
      maxSteps: env.maxSteps,
      stepCap: STEP_CAP,
      record: false,
    };
    return { copies, actor, collector: new Collector(copies, rollout, settings) };
  }
}
