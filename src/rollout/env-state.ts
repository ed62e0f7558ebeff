import { RandomStream } from "../base/random.js";
import { AgentStatus, type StepBuffers } from "../environment/vector-env.js";
import { FrameStack } from "../policy/frame-stack.js";
import type { Segment } from "./rollout-buffer.js";

export interface FinishedEpisode {
  readonly number: number;
  /** The undiscounted sum of the environment's rewards. With several seats, it is the mean over player 0's seats. */
  readonly return: number;
  /** With several seats: each one's number, return and player. An agent's slot that stayed empty is left out. */
  readonly seats?: readonly { readonly seat: number; readonly return: number; readonly player: number }[];
  /** The number of steps. An action that `actionRepeat` holds for several calls of `step` counts once. */
  readonly length: number;
  readonly truncated: boolean;
  /** Whether `STEP_CAP` ended the episode, rather than the environment or its `maxSteps`. */
  readonly cut: boolean;
  /** The round of its batch in which it ended. */
  readonly round: number;
}

/** A decision that could still receive rewards when its batch ended. It is trained on in a later batch. */
export interface PendingDecision {
  readonly firstStep: number;
  readonly discount: number;
  /** The decision's data, from `RolloutBuffer.readRow`. */
  readonly row: readonly number[];
}

/** The state of one seat: a player of a turn-based game, a slot of a world, or the only agent of an environment. */
export class AgentSlot {
  /** The player that controls this seat in this episode, as an index into the collector's players. */
  player = 0;
  return = 0;
  /** Whether the seat has been occupied in this episode, and how many decisions its current occupant has taken. */
  used = false;
  decisions = 0;
  /** The rollout buffer's row for the seat's latest decision, and the segment that contains that row. */
  row = 0;
  segment: Segment | undefined;
  /** The factor on the next reward for that decision: 1, times gamma for each step since the character left. */
  discount = 1;
  pending: PendingDecision | undefined;

  constructor(
    readonly envState: EnvState,
    /** The seat's row in the `StepBuffers`. */
    readonly bufferRow: number,
    readonly hiddenState: Float32Array,
    readonly frameStack: FrameStack,
  ) {}

  /** `frame` is the one that the decision was taken on, if the observation has images. */
  countDecision(frame: Uint8Array | undefined): void {
    this.decisions++;
    this.frameStack.push(frame);
  }
}

/** The collector's state for one copy of the environment and its current episode. */
export class EnvState {
  readonly stream = new RandomStream(0);
  readonly seats: readonly AgentSlot[];
  /** The hidden states of all the seats, concatenated. */
  readonly hiddenStates: Float32Array;
  playing = false;
  episode = -1;
  nextEpisode = 0;
  length = 0;
  /** How many of the episode's first moves are random. */
  opening = 0;
  roundsLeft = 0;
  /** Whether the episode is being played a second time, because player 0's slot stayed empty the first time. */
  reassigned = false;
  /** Whether this copy has ever given a reward to a slot after its character had left. */
  rewardsAfterLeaving = false;

  constructor(
    readonly copy: number,
    seats: number,
    { hiddenSize, frameSize, frames }: Record<"hiddenSize" | "frameSize" | "frames", number>,
  ) {
    this.hiddenStates = new Float32Array(seats * hiddenSize);
    this.seats = Array.from({ length: seats }, (_, seat) => {
      const hiddenState = this.hiddenStates.subarray(seat * hiddenSize, (seat + 1) * hiddenSize);
      return new AgentSlot(this, copy * seats + seat, hiddenState, new FrameStack(frameSize, frames));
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
      seat.frameStack.clear();
      seat.segment = seat.pending = undefined;
    }
  }

  /** Updates the length and the returns after a step, and clears the memory of each character that has left. */
  countStep({ rewards, status }: StepBuffers): void {
    const { seats } = this;
    this.length++;
    for (let index = 0; index < seats.length; index++) {
      const seat = seats[index];
      seat.return += rewards[seat.bufferRow];
      seat.used ||= status[seat.bufferRow] === AgentStatus.waiting || seat.decisions > 0;
      if (status[seat.bufferRow] !== AgentStatus.absent || seat.decisions === 0) continue;
      seat.decisions = 0;
      seat.hiddenState.fill(0);
      seat.frameStack.clear();
    }
  }

  /** The sum of the seats' returns. */
  get totalReturn(): number {
    return this.seats.reduce((sum, seat) => sum + seat.return, 0);
  }

  /**
   * If player 0's slot stayed empty while opponents played, this moves player 0 to a slot that was used, and schedules
   * the same episode again. That happens at most once for an episode. Returns whether it happened.
   */
  reassignIfAbsent(): boolean {
    const used = this.reassigned || this.seats.length === 1 ? [] : this.seats.filter((seat) => seat.used);
    this.reassigned = used.length > 1 && used.every(({ player }) => player > 0);
    if (!this.reassigned) return false;
    const chosen = used[this.stream.random.int(used.length)];
    const opponent = chosen.player;
    for (const seat of this.seats) seat.player = seat === chosen ? 0 : opponent;
    [this.nextEpisode, this.playing] = [this.episode, false];
    return true;
  }

  finish(truncated: boolean, cut: boolean, round: number): FinishedEpisode {
    const { episode: number, length } = this;
    this.playing = false;
    if (this.seats.length === 1) return { number, return: this.seats[0].return, length, truncated, cut, round };
    const seats = this.seats.flatMap(({ used, player, return: seatReturn }, seat) =>
      used ? [{ seat, return: seatReturn, player }] : [],
    );
    const own = seats.filter(({ player }) => player === 0);
    const sum = own.reduce((sum, seat) => sum + seat.return, 0);
    return { number, return: sum / (own.length || 1), seats, length, truncated, cut, round };
  }
}
