import { damaged } from "../base/errors.js";
import { deriveSeed, Purpose, type Random, type RandomStream } from "../base/random.js";
import type { Yielder } from "../base/yielder.js";
import { AgentStatus, Command, Ending, type VectorEnv } from "../environment/vector-env.js";
import { newestFrame } from "../spaces/values.js";
import { type AgentSlot, EnvState, type FinishedEpisode } from "./env-state.js";
import { ActionLog, type InFlight, inFlightOf, replay } from "./in-flight.js";
import { randomActions } from "./random-actions.js";
import { type ChooseActions, copyRow, type RolloutBuffer, type Segment } from "./rollout-buffer.js";

/** When whole episodes are collected and the environment has no `maxSteps`, an episode is cut after this many steps. */
export const STEP_CAP = 10_000;

/** A function that chooses the actions of some seats, and the buffer that holds its observations and actions. */
export interface Player {
  readonly act: ChooseActions;
  readonly rollout: RolloutBuffer;
}

/** Where a run's copies are shared among threads: the number of this thread's first, and how many there are in all. */
export interface Partition {
  readonly first: number;
  readonly total: number;
}

interface CollectorSettings {
  /** Player 0 is trained or evaluated. Players may be appended later, if they remember no more than these. */
  readonly players: readonly Player[];
  /** The policy mapping: returns the player of each seat in an episode. By default player 0 has every seat. */
  readonly policyMapping?: (episode: number, random: Random) => readonly number[] | undefined;
  /** Each episode opens with up to this many random moves. */
  readonly randomOpening?: number;
  readonly seed: number;
  readonly maxSteps: number | undefined;
  readonly stepCap?: number;
  /** Whether to keep player 0's rows and segments, for training. */
  readonly record?: boolean;
  readonly partition?: Partition;
}

/**
 * Steps the copies of an environment in rounds. In a round each copy either resets or takes one step, so a slow reset
 * delays no other copy, and each player's decisions in the round go through its network as one batch.
 */
export class Collector {
  /** How many decisions player 0 took in the latest batch. */
  decisions = 0;
  /** Discounts a reward that a slot receives after its character has left, once for each step since it left. */
  gamma = 1;
  /** Whether, before this batch, the environment had ever given a reward to a slot after its character had left. */
  rewardsAfterLeaving = false;
  /** Called after each round with the time that the environment took, and whether it returned a promise. */
  onRound: ((milliseconds: number, waited: boolean) => void) | undefined;
  private readonly partition: Partition;
  /** The number of the round under way, in its batch. */
  private round = 0;
  private readonly rollout: RolloutBuffer;
  private readonly envStates: EnvState[];
  private readonly logs: ActionLog[];
  private readonly actRandomly: ChooseActions;
  /** For each player, the seats that need an action from it in this round. */
  private readonly queues: { seats: AgentSlot[]; streams: RandomStream[]; count: number }[] = [];
  private finished: FinishedEpisode[] = [];
  /** In a batch of whole episodes, the number of the first episode after the batch. Otherwise it is infinite. */
  private episodeEnd = Infinity;

  constructor(
    private readonly vectorEnv: VectorEnv,
    private readonly settings: CollectorSettings,
  ) {
    const { count, buffers } = vectorEnv;
    const [hiddenSize, frames] = (["hiddenSize", "frames"] as const).map((name) =>
      Math.max(...settings.players.map(({ rollout }) => rollout.columns[name] ?? 1)),
    );
    this.partition = settings.partition ?? { first: 0, total: count };
    this.rollout = settings.players[0].rollout;
    const { observation, action } = this.rollout.layouts;
    const sizes = { hiddenSize, frames, frameSize: observation.frameSize };
    this.envStates = Array.from({ length: count }, (_, copy) => new EnvState(copy, buffers.seats, sizes));
    this.logs = this.envStates.map(() => new ActionLog(buffers.seats * action.size, this.partition.total));
    this.actRandomly = randomActions(action);
  }

  /** Steps each copy `rounds` times, continuing the episodes of the previous rollout. */
  async collectSteps(rounds: number, yielder: Yielder): Promise<FinishedEpisode[]> {
    for (const envState of this.envStates) envState.roundsLeft = rounds;
    await this.play(yielder);
    return this.finished;
  }

  /** Plays episodes `first` to `first + count − 1`. The copies take them round-robin, whatever their lengths. */
  async collectEpisodes(first: number, count: number, yielder: Yielder): Promise<FinishedEpisode[]> {
    this.episodeEnd = first + count;
    for (const envState of this.envStates) {
      envState.nextEpisode = first + this.partition.first + envState.copy;
      envState.roundsLeft = Infinity;
      envState.playing = envState.reassigned = false;
    }
    await this.play(yielder);
    sortBatch(this.rollout.segments, this.finished, true);
    return this.finished;
  }

  /** The length so far of each unfinished episode. */
  get episodeLengths(): number[] {
    return this.envStates.filter(({ playing }) => playing).map(({ length }) => length);
  }

  /** The state of each copy's latest episode, for a checkpoint. It is empty when whole episodes are collected. */
  inFlight(): InFlight[] {
    if (this.episodeEnd < Infinity || this.envStates[0].episode < 0) return [];
    return this.envStates.map((envState) =>
      inFlightOf(envState, this.logs[envState.copy], this.vectorEnv.buffers, this.rollout.layouts),
    );
  }

  /** Restores a checkpoint's episodes by replay. Returns how many failed: those copies start their next episode. */
  async resume(episodes: readonly InFlight[], yielder: Yielder): Promise<number> {
    const { envStates, settings } = this;
    const fits = (
      { seatPlayers = [], hiddenStates = new Float32Array(), pending = [] }: InFlight,
      copy: number,
    ): boolean =>
      hiddenStates.length === envStates[copy]?.hiddenStates.length &&
      pending.every(({ seat }) => seat < envStates[copy].seats.length) &&
      seatPlayers.every((player) => player < settings.players.length);
    if (!episodes.every(fits)) throw damaged("its episodes under way do not fit this run");
    episodes.forEach(({ episode, actions }, copy) => {
      this.envStates[copy].nextEpisode = episode;
      this.beginEpisode(this.envStates[copy]);
      this.logs[copy].restart(actions);
    });
    await replay(this.vectorEnv, this.rollout.layouts, this.envStates, episodes, yielder);
    return episodes.filter((_, copy) => !this.envStates[copy].playing).length;
  }

  private async play(yielder: Yielder): Promise<void> {
    const { rollout } = this;
    rollout.clear();
    this.finished = [];
    this.decisions = 0;
    this.round = 0;
    for (const envState of this.envStates) this.reopenSegments(envState);
    for (this.round = 1; this.writeCommands(); this.round++) {
      const started = this.onRound ? performance.now() : 0;
      const pending = this.vectorEnv.advance();
      this.onRound?.(performance.now() - started, pending !== undefined);
      if (pending) await yielder.waitFor(pending);
      this.readResults();
      if (yielder.due) await yielder.yield();
    }
    for (const envState of this.envStates) this.suspendSegments(envState);
    this.rewardsAfterLeaving ||= this.envStates.some(({ rewardsAfterLeaving }) => rewardsAfterLeaving);
    rollout.segments = rollout.segments.filter(({ rows }) => rows.length > 0);
  }

  /** Writes each copy's command and actions for this round. Returns false if every copy is idle. */
  private writeCommands(): boolean {
    const { envStates, queues } = this;
    const { commands, status } = this.vectorEnv.buffers;
    let busy = false;
    for (let copy = 0; copy < envStates.length; copy++) {
      const envState = envStates[copy];
      let command: number = Command.idle;
      if (envState.playing && envState.roundsLeft > 0) {
        envState.roundsLeft--;
        command = Command.step;
        for (let index = 0; index < envState.seats.length; index++) {
          const seat = envState.seats[index];
          if (status[seat.bufferRow] !== AgentStatus.acting) continue;
          while (queues.length <= seat.player) queues.push({ seats: [], streams: [], count: 0 });
          const queue = queues[seat.player];
          queue.seats[queue.count] = seat;
          queue.streams[queue.count++] = envState.stream;
        }
      } else if (!envState.playing && envState.nextEpisode < this.episodeEnd) {
        this.beginEpisode(envState);
        command = Command.reset;
      }
      commands[copy] = command;
      busy ||= command !== Command.idle;
    }
    for (let player = 0; player < queues.length; player++) if (queues[player].count > 0) this.chooseActions(player);
    return busy;
  }

  /** Lets a player choose actions for the seats in its queue. Only player 0's own choices are added to a segment. */
  private chooseActions(player: number): void {
    const { act, rollout } = this.settings.players[player];
    const { buffers } = this.vectorEnv;
    const { seats, streams, count } = this.queues[player];
    const recorded = player === 0 && this.settings.record;
    this.queues[player].count = 0;
    if (!recorded) rollout.clear();
    const first = rollout.size;
    for (let index = 0; index < count; index++) rollout.add(buffers, seats[index].bufferRow, seats[index]);
    const { columns } = rollout;
    const { hiddenSize } = columns;
    act(columns, first, count, streams);
    for (let index = 0; index < count; index++) {
      const seat = seats[index];
      const { envState } = seat;
      const row = first + index;
      // During a random opening the player still acts, to update its hidden state, but its action is replaced.
      if (envState.length < envState.opening) this.actRandomly(columns, row, 1, [envState.stream]);
      else if (recorded) this.record(seat, row);
      seat.countDecision(newestFrame(rollout.layouts.observation, buffers, seat.bufferRow));
      copyRow(columns.actions, row, buffers.actions, seat.bufferRow, rollout.layouts.action.size);
      if (columns.hiddenStates)
        seat.hiddenState.set(columns.nextHiddenStates.subarray(row * hiddenSize, (row + 1) * hiddenSize));
    }
  }

  private record(seat: AgentSlot, row: number): void {
    const segment = (seat.decisions > 0 && seat.segment) || this.openSegment(seat, seat.decisions, false);
    segment.rows.push(row);
    seat.row = row;
    seat.discount = 1;
    this.rollout.columns.rewards[row] = 0;
    this.decisions++;
  }

  private openSegment(seat: AgentSlot, firstStep: number, carried: boolean): Segment {
    seat.segment = {
      episode: seat.envState.episode,
      firstStep,
      round: this.round,
      rows: [],
      finalRow: undefined,
      truncated: false,
      carried,
    };
    this.rollout.segments.push(seat.segment);
    return seat.segment;
  }

  /** The episode's seed depends only on its number: in the run for whole episodes, and otherwise in its copy. */
  private beginEpisode(envState: EnvState): void {
    const { buffers } = this.vectorEnv;
    const { policyMapping, randomOpening, maxSteps, stepCap = STEP_CAP } = this.settings;
    const { copy, stream, seats } = envState;
    const whole = this.episodeEnd < Infinity;
    const seed = deriveSeed(
      deriveSeed(this.settings.seed, whole ? -1 : this.partition.first + copy),
      envState.nextEpisode,
    );
    stream.reseed(deriveSeed(seed, Purpose.actions));
    envState.begin(envState.nextEpisode);
    envState.nextEpisode += whole ? this.partition.total : 1;
    envState.opening = randomOpening ? stream.random.int(randomOpening + 1) : 0;
    const players = policyMapping?.(envState.episode, stream.random);
    for (let seat = 0; seat < seats.length && !envState.reassigned; seat++) seats[seat].player = players?.[seat] ?? 0;
    this.logs[copy].restart();
    buffers.seeds[copy] = seed;
    buffers.callsLeft[copy] = maxSteps ?? stepCap;
  }

  /** Adds each seat's reward to its latest decision, even if the seat is waiting or its character has left. */
  private readResults(): void {
    const { envStates, settings } = this;
    const { buffers } = this.vectorEnv;
    const { commands, rewards, endings, callsLeft } = buffers;
    for (let copy = 0; copy < envStates.length; copy++) {
      if (commands[copy] !== Command.step) continue;
      const envState = envStates[copy];
      for (let index = 0; index < envState.seats.length; index++) {
        const seat = envState.seats[index];
        if (seat.decisions === 0 && seat.used) {
          seat.discount *= this.gamma;
          envState.rewardsAfterLeaving ||= rewards[seat.bufferRow] !== 0;
        }
        if (seat.segment) this.rollout.columns.rewards[seat.row] += seat.discount * rewards[seat.bufferRow];
      }
      envState.countStep(buffers);
      if (this.episodeEnd === Infinity) this.logs[copy].append(buffers.actions, copy);
      if (endings[copy] === Ending.none) continue;
      const truncated = endings[copy] === Ending.truncated;
      const cut = truncated && callsLeft[copy] === 0 && settings.maxSteps === undefined;
      if (!envState.reassignIfAbsent()) this.finished.push(envState.finish(truncated, cut, this.round));
      this.closeSegments(envState, truncated);
    }
  }

  /**
   * Ends the segments of a finished episode. After a truncation, each remaining character bootstraps from its final
   * observation. In a turn-based game only one player has an observation, so no player bootstraps.
   */
  private closeSegments({ seats }: EnvState, truncated: boolean): void {
    const { buffers } = this.vectorEnv;
    const hasFuture = truncated && seats.every(({ bufferRow }) => buffers.status[bufferRow] !== AgentStatus.waiting);
    for (const seat of seats) {
      const { segment, bufferRow, decisions } = seat;
      seat.segment = undefined;
      if (!segment || !hasFuture || decisions === 0) continue;
      segment.finalRow = this.rollout.add(buffers, bufferRow, seat);
      segment.truncated = true;
    }
  }

  /**
   * Ends the segments at the end of a batch. A seat that must act next bootstraps from its observation. A player that
   * is waiting, or a character that has left, may still get rewards for its last decision. That decision is therefore
   * moved to the next batch as `pending`, and the decisions before it bootstrap from its value.
   */
  private suspendSegments({ seats, rewardsAfterLeaving }: EnvState): void {
    const { rollout } = this;
    const { buffers } = this.vectorEnv;
    for (const seat of seats) {
      const { segment, bufferRow, decisions, discount } = seat;
      seat.segment = undefined;
      if (!segment) continue;
      if (buffers.status[bufferRow] === AgentStatus.acting) {
        if (decisions > 0) segment.finalRow = rollout.add(buffers, bufferRow, seat);
      } else if (decisions > 0 || rewardsAfterLeaving || this.rewardsAfterLeaving) {
        segment.finalRow = segment.rows.pop();
        seat.pending = { firstStep: segment.firstStep + segment.rows.length, discount, row: rollout.readRow(seat.row) };
      }
    }
  }

  /** At the start of a batch, starts a new segment with each pending decision. */
  private reopenSegments({ seats, playing }: EnvState): void {
    for (const seat of seats) {
      const { pending } = seat;
      seat.pending = undefined;
      if (!pending || !playing) continue;
      seat.row = this.rollout.appendRow(pending.row);
      seat.discount = pending.discount;
      this.openSegment(seat, pending.firstStep, true).rows.push(seat.row);
    }
  }
}

/**
 * Puts a batch in an order that does not depend on who collected it: whole episodes by number, and otherwise by round. Ties
 * must already be in order of copy.
 */
export function sortBatch(segments: Segment[], episodes: FinishedEpisode[], wholeEpisodes: boolean): void {
  segments.sort((one, other) => (wholeEpisodes ? one.episode - other.episode : (one.round ?? 0) - (other.round ?? 0)));
  episodes.sort((one, other) => (wholeEpisodes ? one.number - other.number : one.round - other.round));
}
