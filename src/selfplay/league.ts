import type { Random } from "../base/random.js";
import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import { saveParts } from "../base/stateful.js";
import type { Yielder } from "../base/yielder.js";
import { seatsOf } from "../environment/contract.js";
import { allowsMoreCopies } from "../evaluation/evaluator.js";
import { against } from "../evaluation/match.js";
import { type EnvContext, type PolicyLike, playerOf } from "../evaluation/players.js";
import type { KlPenalty } from "../learner/kl-penalty.js";
import type { ResolvedOptions } from "../options/options.js";
import type { Actor } from "../policy/actor.js";
import type { Player } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { EloEvaluator, LEAST_GAMES } from "./elo-evaluator.js";
import { Pool } from "./pool.js";
import { ZeroSumDetector } from "./zero-sum-detector.js";

/** A run is rated, and joins the pool, at this many even marks; and more often while it is young, if it is long. */
const MARKS = 32;

/** Whom a learner plays against. */
export class League implements Stateful {
  /** The learner, the user's opponent if there is one, then the pool's members. */
  readonly players: Player[];
  readonly opponent: Player | undefined;
  readonly judge: EloEvaluator;
  /** The steps at which a policy last joined the pool, and the episodes that have ended since. */
  admittedAt = 0;
  private played = 0;
  private readonly rivalry: ZeroSumDetector;
  private readonly pool: Pool;

  constructor(
    self: Player,
    private readonly actor: Actor,
    private readonly envContext: EnvContext,
    private readonly options: ResolvedOptions,
    opponent: PolicyLike | undefined,
  ) {
    this.opponent = opponent && playerOf(opponent, envContext);
    this.players = this.opponent ? [self, this.opponent] : [self];
    this.rivalry = new ZeroSumDetector(envContext.env);
    this.pool = new Pool(options.poolSize ?? 0, envContext, actor.save(), this.players);
    this.judge = new EloEvaluator(envContext, options);
  }

  /** In an episode the learner has one seat against the user's opponent or a past self, or else it has them all. */
  readonly cast = (_episode: number, random: Random): number[] | undefined => {
    const { opponentShare = 0, poolShare = 0 } = this.options;
    const { length } = this.pool.members;
    const { env } = this.envContext;
    if (random() < opponentShare) return against(env, random.int(seatsOf(env)), 1);
    if (length === 0 || random() >= poolShare) return undefined;
    return against(env, random.int(seatsOf(env)), this.players.length - 1 - random.int(length));
  };

  /**
   * Self-play by plain gradients circles round a mixed equilibrium, as in rock-paper-scissors, in ever wider loops. A KL
   * penalty toward the latest past self damps them, and leaves the equilibrium where it is (Perolat and others, 2021).
   */
  get klPenalty(): KlPenalty | undefined {
    const [latest, coefficient] = [this.pool.byAge.at(-1), this.options.anchor];
    return latest && coefficient ? { reference: latest.player.actor, coefficient } : undefined;
  }

  /** Call after each update. When it is time, it rates the policy and admits it to the pool. */
  async follow(episodes: readonly FinishedEpisode[], steps: number, last: boolean, yielder: Yielder): Promise<void> {
    const { options, pool, judge } = this;
    this.played += episodes.length;
    if (options.opponentShare === 1 || !this.rivalry.observe(episodes)) return;
    const interval = Math.min(options.steps / MARKS, Math.max(this.admittedAt / 2, 50_000));
    if (!last && this.admittedAt > 0 && (steps - this.admittedAt < interval || this.played < LEAST_GAMES)) return;

    const policy = this.actor.save();
    if (allowsMoreCopies(this.envContext.env, options))
      await judge.rate(policy, pool.byAge, { steps, played: this.played, last }, yielder);
    pool.admit(policy, steps, judge.strength?.rating ?? 0);
    [this.admittedAt, this.played] = [steps, 0];
  }

  save(): StateDict {
    const { admittedAt, played, judge, rivalry, pool } = this;
    return { counts: Float64Array.of(admittedAt, played), ...saveParts({ judge, rivalry, pool }) };
  }

  load(read: StateReader): void {
    const { judge, rivalry, pool } = this;
    [this.admittedAt, this.played] = read("counts");
    for (const [name, part] of Object.entries({ judge, rivalry, pool })) part.load((own) => read(`${name}.${own}`));
  }
}
