import { RandomStream } from "../base/random.js";
import { AgentStatus, type StepBuffers } from "../environment/vector-env.js";
import type { Segment } from "./rollout-buffer.js";

export interface FinishedEpisode {
  readonly number: number;
  /** The plain sum of the environment's own rewards; with several seats, the mean over those that player 0 took. */
  readonly return: number;
  /** With several seats: each one's number, return and player. An agent's slot that stayed empty is left out. */
  readonly seats?: readonly { readonly seat: number; readonly return: number; readonly player: number }[];
  /** In calls of `step`, or in held actions. */
  readonly length: number;
  readonly truncated: boolean;
  /** Whether the step cap ended it, rather than the environment. */
  readonly cut: boolean;
}

/** A decision that was still being paid for when its batch ended. It is learned from in a later batch. */
export interface PendingDecision {
  readonly firstStep: number;
  readonly discount: number;
  /** As `Rollout.readRow` gives it. */
  readonly row: readonly number[];
}

/** A turn-based player's place, a character's slot, or the only seat that an ordinary environment has. */
export class AgentSlot {
  /** Who sits here in this episode, as an index among the collector's players. */
  player = 0;
  return = 0;
  /** Whether anyone has lived here in this episode, and how many decisions whoever does now has taken. */
  used = false;
  decisions = 0;
  /** The row of its latest decision, and the segment that this is in. */
  row = 0;
  segment: Segment | undefined;
  /** What the next reward is worth to that decision: 1, times gamma for each step since its character left. */
  discount = 1;
  pending: PendingDecision | undefined;

  constructor(
    readonly envState: EnvState,
    /** Its row in the exchange. */
    readonly slot: number,
    readonly memory: Float32Array,
  ) {}
}

/** One copy of the environment, and the episode that it is playing. */
export class EnvState {
  readonly stream = new RandomStream(0);
  readonly seats: readonly AgentSlot[];
  /** Those of all the seats, end to end. */
  readonly hiddenStates: Float32Array;
  playing = false;
  episode = -1;
  nextEpisode = 0;
  length = 0;
  /** How many of the episode's first moves are random. */
  opening = 0;
  roundsLeft = 0;
  /** Whether the episode is played for a second time, because player 0's slot stayed empty the first time. */
  recast = false;

  constructor(
    readonly copy: number,
    seats: number,
    hiddenSize: number,
  ) {
    this.hiddenStates = new Float32Array(seats * hiddenSize);
    this.seats = Array.from({ length: seats }, (_, seat) => {
      const memory = this.hiddenStates.subarray(seat * hiddenSize, (seat + 1) * hiddenSize);
      return new AgentSlot(this, copy * seats + seat, memory);
    });
  }

  begin(episode: number): void {
    this.episode = episode;
    this.playing = true;
    this.length = 0;
    if (this.hiddenStates.length > 0) this.hiddenStates.fill(0);
    for (const seat of this.seats) {
      seat.return = seat.decisions = 0;
      seat.used = false;
      seat.segment = seat.pending = undefined;
    }
  }

  /** Counts a step that has just been taken. A character's memory ends with its life. */
  tally({ rewards, status }: StepBuffers): void {
    const { seats } = this;
    this.length++;
    for (let index = 0; index < seats.length; index++) {
      const seat = seats[index];
      seat.return += rewards[seat.slot];
      seat.used ||= status[seat.slot] === AgentStatus.waiting || seat.decisions > 0;
      if (status[seat.slot] !== AgentStatus.absent || seat.decisions === 0) continue;
      seat.decisions = 0;
      seat.memory.fill(0);
    }
  }

  /** The sum of the seats' returns. */
  get paid(): number {
    return this.seats.reduce((sum, seat) => sum + seat.return, 0);
  }

  /**
   * If player 0's slot stayed empty while others played, this gives player 0 one of their slots, and has the same
   * episode played again. It does so once for an episode, and returns whether it did.
   */
  recastIfAbsent(): boolean {
    const used = this.recast || this.seats.length === 1 ? [] : this.seats.filter((seat) => seat.used);
    this.recast = used.length > 1 && used.every(({ player }) => player > 0);
    if (!this.recast) return false;
    const chosen = used[this.stream.random.int(used.length)];
    const opponent = chosen.player;
    for (const seat of this.seats) seat.player = seat === chosen ? 0 : opponent;
    [this.nextEpisode, this.playing] = [this.episode, false];
    return true;
  }

  finish(truncated: boolean, cut: boolean): FinishedEpisode {
    const { episode: number, length } = this;
    this.playing = false;
    if (this.seats.length === 1) return { number, return: this.seats[0].return, length, truncated, cut };
    const seats = this.seats.flatMap(({ used, player, return: paid }, seat) =>
      used ? [{ seat, return: paid, player }] : [],
    );
    const own = seats.filter(({ player }) => player === 0);
    const sum = own.reduce((sum, seat) => sum + seat.return, 0);
    return { number, return: sum / (own.length || 1), seats, length, truncated, cut };
  }
}
