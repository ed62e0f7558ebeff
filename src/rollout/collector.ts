import { damaged } from "../base/errors.js";
import { deriveSeed, Purpose, type Random, type RandomStream } from "../base/random.js";
import type { Yielder } from "../base/yielder.js";
import { AgentStatus, Command, Ending, type VectorEnv } from "../environment/vector-env.js";
import { type AgentSlot, EnvState, type FinishedEpisode } from "./env-state.js";
import { ActionLog, type InFlight, inFlightOf, replay } from "./in-flight.js";
import { randomActions } from "./random-actions.js";
import { type ChooseActions, copyRow, type RolloutBuffer, type Segment } from "./rollout-buffer.js";

/** Where a whole episode is wanted and the environment has no `maxSteps`, it is cut after this many steps. */
export const STEP_CAP = 10_000;

/** Whoever chooses the actions of some seats, and the table in which it does so. */
export interface Player {
  readonly act: ChooseActions;
  readonly rollout: RolloutBuffer;
}

interface CollectorSettings {
  /** The first is the one who learns, or is judged. More may be added, if they have no larger memory. */
  readonly players: readonly Player[];
  /** Gives the player of each seat in an episode. By default the first has them all. */
  readonly cast?: (episode: number, random: Random) => readonly number[] | undefined;
  /** Each episode opens with up to this many random moves. */
  readonly randomOpening?: number;
  readonly seed: number;
  readonly maxSteps: number | undefined;
  readonly stepCap?: number;
  /** Keep the first player's rows and segments, to learn from. */
  readonly record?: boolean;
}

/**
 * Plays the copies of an environment in rounds. In a round each copy either resets or takes one step, so a slow
 * reset holds up no other copy, and all of a player's decisions in the round pass through its network together.
 */
export class Collector {
  /** How many decisions the first player took in the latest batch. */
  decisions = 0;
  /** The discount of each step that passes between a character's leaving and a reward that its slot is paid. */
  gamma = 1;
  /** Whether the environment has ever paid a character that had left. */
  paysAfterLeaving = false;
  private readonly rollout: RolloutBuffer;
  private readonly envStates: EnvState[];
  private readonly logs: ActionLog[];
  private readonly atRandom: ChooseActions;
  /** For each player, the seats that wait for it in this round. */
  private readonly queues: { seats: AgentSlot[]; streams: RandomStream[]; count: number }[] = [];
  private finished: FinishedEpisode[] = [];
  /** In a batch of whole episodes, the number of the first one beyond it. Infinite in a fixed-length rollout. */
  private episodeEnd = Infinity;

  constructor(
    private readonly vectorEnv: VectorEnv,
    private readonly settings: CollectorSettings,
  ) {
    const { count, buffers } = vectorEnv;
    const hiddenSize = Math.max(...settings.players.map(({ rollout }) => rollout.columns.hiddenSize));
    this.rollout = settings.players[0].rollout;
    const { action } = this.rollout.layouts;
    this.envStates = Array.from({ length: count }, (_, copy) => new EnvState(copy, buffers.seats, hiddenSize));
    this.logs = this.envStates.map(() => new ActionLog(buffers.seats * action.size, count));
    this.atRandom = randomActions(action);
  }

  /** Steps each copy `rounds` times, going on from where the last rollout stopped. */
  async collectSteps(rounds: number, yielder: Yielder): Promise<FinishedEpisode[]> {
    for (const envState of this.envStates) envState.roundsLeft = rounds;
    await this.play(yielder);
    return this.finished;
  }

  /** Plays the run's episodes number `first` to `first + count − 1`. The copies take them in turn, long or short. */
  async collectEpisodes(first: number, count: number, yielder: Yielder): Promise<FinishedEpisode[]> {
    this.episodeEnd = first + count;
    for (const envState of this.envStates)
      Object.assign(envState, {
        nextEpisode: first + envState.copy,
        roundsLeft: Infinity,
        playing: false,
        recast: false,
      });
    await this.play(yielder);
    this.rollout.segments.sort((one, other) => one.episode - other.episode);
    return this.finished.sort((one, other) => one.number - other.number);
  }

  /** How many steps each copy's episode under way has lasted. */
  get episodeLengths(): number[] {
    return this.envStates.filter(({ playing }) => playing).map(({ length }) => length);
  }

  /** Each copy's latest episode, in a run of fixed-length rollouts. Between batches of whole episodes there are none. */
  inFlight(): InFlight[] {
    if (this.episodeEnd < Infinity || this.envStates[0].episode < 0) return [];
    return this.envStates.map((envState) =>
      inFlightOf(envState, this.logs[envState.copy], this.vectorEnv.buffers, this.rollout.layouts),
    );
  }

  /** Brings new copies to where others were. Returns how many did not get there, and go on with their next episodes. */
  async resume(episodes: readonly InFlight[], yielder: Yielder): Promise<number> {
    const { envStates, settings } = this;
    const fits = ({ cast = [], hiddenStates = new Float32Array(), pending = [] }: InFlight, copy: number): boolean =>
      hiddenStates.length === envStates[copy]?.hiddenStates.length &&
      pending.every(({ seat }) => seat < envStates[copy].seats.length) &&
      cast.every((player) => player < settings.players.length);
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
    for (const envState of this.envStates) this.reopenSegments(envState);
    while (this.giveCommands()) {
      const pending = this.vectorEnv.advance();
      if (pending) await yielder.waitFor(pending);
      this.takeResults();
      if (yielder.due) await yielder.yield();
    }
    for (const envState of this.envStates) this.suspendSegments(envState);
    rollout.segments = rollout.segments.filter(({ rows }) => rows.length > 0);
  }

  /** Decides what each copy does in this round. Returns whether any has something to do. */
  private giveCommands(): boolean {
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
          if (status[seat.slot] !== AgentStatus.due) continue;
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
    for (let player = 0; player < queues.length; player++) if (queues[player].count > 0) this.ask(player);
    return busy;
  }

  /** Has a player choose for the seats in its queue. Only the first player's own choices enter a segment. */
  private ask(player: number): void {
    const { act, rollout } = this.settings.players[player];
    const { buffers } = this.vectorEnv;
    const { seats, streams, count } = this.queues[player];
    const recorded = player === 0 && this.settings.record;
    this.queues[player].count = 0;
    if (!recorded) rollout.clear();
    const first = rollout.size;
    for (let index = 0; index < count; index++) rollout.add(buffers, seats[index].slot, seats[index].memory);
    const { columns } = rollout;
    act(columns, first, count, streams);
    for (let index = 0; index < count; index++) {
      const seat = seats[index];
      const { envState } = seat;
      const row = first + index;
      // In an opening the player still looks, so that its memory misses nothing.
      if (envState.length < envState.opening) this.atRandom(columns, row, 1, [envState.stream]);
      else if (recorded) this.record(seat, row);
      seat.decisions++;
      copyRow(columns.actions, row, buffers.actions, seat.slot, rollout.layouts.action.size);
      if (columns.hiddenStates)
        seat.memory.set(columns.nextHiddenStates.subarray(row * columns.hiddenSize, (row + 1) * columns.hiddenSize));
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
      rows: [],
      finalRow: undefined,
      truncated: false,
      carried,
    };
    this.rollout.segments.push(seat.segment);
    return seat.segment;
  }

  /** The episode's seed depends on its identity alone: its number in the run, or in its copy. */
  private beginEpisode(envState: EnvState): void {
    const { buffers } = this.vectorEnv;
    const { cast, randomOpening, maxSteps, stepCap = STEP_CAP } = this.settings;
    const { copy, stream, seats } = envState;
    const whole = this.episodeEnd < Infinity;
    const seed = deriveSeed(deriveSeed(this.settings.seed, whole ? -1 : copy), envState.nextEpisode);
    stream.reseed(deriveSeed(seed, Purpose.actions));
    envState.begin(envState.nextEpisode);
    envState.nextEpisode += whole ? this.envStates.length : 1;
    envState.opening = randomOpening ? stream.random.int(randomOpening + 1) : 0;
    const players = cast?.(envState.episode, stream.random);
    for (let seat = 0; seat < seats.length && !envState.recast; seat++) seats[seat].player = players?.[seat] ?? 0;
    this.logs[copy].restart();
    buffers.seeds[copy] = seed;
    buffers.callsLeft[copy] = maxSteps ?? stepCap;
  }

  /** A seat's latest decision is credited with all that the seat is paid until its next, also after its character has left. */
  private takeResults(): void {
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
          this.paysAfterLeaving ||= rewards[seat.slot] !== 0;
        }
        if (seat.segment) this.rollout.columns.rewards[seat.row] += seat.discount * rewards[seat.slot];
      }
      envState.tally(buffers);
      if (this.episodeEnd === Infinity) this.logs[copy].append(buffers.actions, copy);
      if (endings[copy] === Ending.none) continue;
      const truncated = endings[copy] === Ending.truncated;
      const cut = truncated && callsLeft[copy] === 0 && settings.maxSteps === undefined;
      if (!envState.recastIfAbsent()) this.finished.push(envState.finish(truncated, cut));
      this.closeSegments(envState, truncated);
    }
  }

  /**
   * At the end of an episode. If it was truncated, each character that is left bootstraps from its final observation.
   * In a turn-based game only one player has an observation, and the result stands as it is: the game is over for all.
   */
  private closeSegments({ seats }: EnvState, truncated: boolean): void {
    const { buffers } = this.vectorEnv;
    const hasFuture = truncated && seats.every(({ slot }) => buffers.status[slot] !== AgentStatus.waiting);
    for (const seat of seats) {
      const { segment, slot, memory, decisions } = seat;
      seat.segment = undefined;
      if (!segment || !hasFuture || decisions === 0) continue;
      segment.finalRow = this.rollout.add(buffers, slot, memory);
      segment.truncated = true;
    }
  }

  /**
   * At the end of a batch. A seat that is due bootstraps from its observation. A player who waits for its turn, or a
   * character that has left, may still be paid for its last decision. That decision is held over for the next batch,
   * and the ones before it bootstrap from its value.
   */
  private suspendSegments({ seats }: EnvState): void {
    const { rollout } = this;
    const { buffers } = this.vectorEnv;
    for (const seat of seats) {
      const { segment, slot, memory, decisions, discount } = seat;
      seat.segment = undefined;
      if (!segment) continue;
      if (buffers.status[slot] === AgentStatus.due) {
        if (decisions > 0) segment.finalRow = rollout.add(buffers, slot, memory);
      } else if (decisions > 0 || this.paysAfterLeaving) {
        segment.finalRow = segment.rows.pop();
        seat.pending = { firstStep: segment.firstStep + segment.rows.length, discount, row: rollout.readRow(seat.row) };
      }
    }
  }

  /** At the start of a batch, each decision that was held over begins a segment. */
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
