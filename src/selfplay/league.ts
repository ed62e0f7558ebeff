import type { Random } from "../base/random.js";
import { type StateDict, type Stateful, type StateReader, saveParts } from "../base/stateful.js";
import type { Yielder } from "../base/yielder.js";
import { seatsOf } from "../environment/contract.js";
import { allowsMoreCopies } from "../evaluation/evaluator.js";
import { oneAgainstRest } from "../evaluation/match.js";
import { type EnvContext, type PolicyLike, playerOf } from "../evaluation/players.js";
import type { KlPenalty } from "../learner/kl-penalty.js";
import type { ResolvedOptions } from "../options/options.js";
import type { Actor } from "../policy/actor.js";
import type { Player } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { EloEvaluator, MIN_GAMES } from "./elo-evaluator.js";
import { Pool } from "./pool.js";
import { ZeroSumDetector } from "./zero-sum-detector.js";

/** The policy is rated and added to the pool at this many even intervals, and more often early in a long run. */
const SNAPSHOTS = 32;

/** Chooses the learner's opponents in self-play, and keeps the pool of past policies and their ratings. */
export class League implements Stateful {
  /** The learner, the user's opponent if there is one, then the pool's members. */
  readonly players: Player[];
  readonly opponent: Player | undefined;
  readonly elo: EloEvaluator;
  /** The step count when a policy was last added to the pool, and the number of episodes that have ended since. */
  lastSnapshotAt = 0;
  private played = 0;
  private readonly zeroSum: ZeroSumDetector;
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
    this.zeroSum = new ZeroSumDetector(envContext.env);
    this.pool = new Pool(options.poolSize ?? 0, envContext, actor.save(), this.players);
    this.elo = new EloEvaluator(envContext, options);
  }

  /** The policy mapping. The learner takes one seat against the user's opponent or a past policy, or else all seats. */
  readonly policyMapping = (_episode: number, random: Random): number[] | undefined => {
    const { opponentShare = 0, poolShare = 0 } = this.options;
    const { length } = this.pool.members;
    const { env } = this.envContext;
    if (random() < opponentShare) return oneAgainstRest(env, random.int(seatsOf(env)), 1);
    if (length === 0 || random() >= poolShare) return undefined;
    return oneAgainstRest(env, random.int(seatsOf(env)), this.players.length - 1 - random.int(length));
  };

  /**
   * Self-play by plain gradients circles round a mixed equilibrium, as in rock-paper-scissors, in ever wider loops. A KL
   * penalty toward the latest past self damps them, and leaves the equilibrium where it is (Perolat and others, 2021).
   */
  get klPenalty(): KlPenalty | undefined {
    const [latest, coefficient] = [this.pool.byAge.at(-1), this.options.anchor];
    return latest && coefficient ? { reference: latest.player.actor, coefficient } : undefined;
  }

  /** Call this after each update. At intervals, it rates the policy and adds it to the pool. */
  async afterUpdate(
    episodes: readonly FinishedEpisode[],
    steps: number,
    last: boolean,
    yielder: Yielder,
  ): Promise<void> {
    const { options, pool, elo } = this;
    this.played += episodes.length;
    if (options.opponentShare === 1 || !this.zeroSum.observe(episodes)) return;
    const interval = Math.min(options.steps / SNAPSHOTS, Math.max(this.lastSnapshotAt / 2, 50_000));
    if (!last && this.lastSnapshotAt > 0 && (steps - this.lastSnapshotAt < interval || this.played < MIN_GAMES)) return;

    const policy = this.actor.save();
    if (allowsMoreCopies(this.envContext.env, options))
      await elo.rate(policy, pool.byAge, { steps, played: this.played, last }, yielder);
    pool.add(policy, steps, elo.latest?.rating ?? 0);
    [this.lastSnapshotAt, this.played] = [steps, 0];
  }

  save(): StateDict {
    return { counts: Float64Array.of(this.lastSnapshotAt, this.played), ...saveParts(this.parts) };
  }

  load(read: StateReader): void {
    [this.lastSnapshotAt, this.played] = read("counts");
    for (const [name, part] of Object.entries(this.parts)) part.load((own) => read(`${name}.${own}`));
  }

  /** The keys are the names under which a checkpoint stores these parts, and must not change. */
  private get parts(): Record<string, Stateful> {
    return { judge: this.elo, rivalry: this.zeroSum, pool: this.pool };
  }
}
