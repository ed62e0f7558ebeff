import type { Pacer } from "../base/pacer.js";
import { deriveSeed, Purpose, type Random, type RandomStream } from "../base/random.js";
import { Command, type Copies, Ending, Presence } from "../environment/copies.js";
import { damaged } from "../policy/safetensors.js";
import { decideAtRandom } from "./chance.js";
import { ActionLog, type InFlight, inFlightOf, replay } from "./in-flight.js";
import { type FinishedEpisode, Lane, type Seat } from "./lane.js";
import { copyRow, type Decide, type Rollout, type Segment } from "./rollout.js";

/** Where a whole episode is wanted and the environment has no `maxSteps`, it is cut after this many steps. */
export const STEP_CAP = 10_000;

/** Whoever chooses the actions of some seats, and the table in which it does so. */
export interface Player {
  readonly decide: Decide;
  readonly rollout: Rollout;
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
  private readonly rollout: Rollout;
  private readonly lanes: Lane[];
  private readonly logs: ActionLog[];
  private readonly atRandom: Decide;
  /** For each player, the seats that wait for it in this round. */
  private readonly queues: { seats: Seat[]; streams: RandomStream[]; count: number }[] = [];
  private finished: FinishedEpisode[] = [];
  /** In a batch of whole episodes, the number of the first one beyond it. Infinite in a fixed-length rollout. */
  private episodeEnd = Infinity;

  constructor(
    private readonly copies: Copies,
    private readonly settings: CollectorSettings,
  ) {
    const { count, exchange } = copies;
    const memorySize = Math.max(...settings.players.map(({ rollout }) => rollout.table.memorySize));
    this.rollout = settings.players[0].rollout;
    const { action } = this.rollout.layouts;
    this.lanes = Array.from({ length: count }, (_, copy) => new Lane(copy, exchange.seats, memorySize));
    this.logs = this.lanes.map(() => new ActionLog(exchange.seats * action.size, count));
    this.atRandom = decideAtRandom(action);
  }

  /** Steps each copy `rounds` times, going on from where the last rollout stopped. */
  async collectSteps(rounds: number, pacer: Pacer): Promise<FinishedEpisode[]> {
    for (const lane of this.lanes) lane.roundsLeft = rounds;
    await this.play(pacer);
    return this.finished;
  }

  /** Plays the run's episodes number `first` to `first + count − 1`. The copies take them in turn, long or short. */
  async collectEpisodes(first: number, count: number, pacer: Pacer): Promise<FinishedEpisode[]> {
    this.episodeEnd = first + count;
    for (const lane of this.lanes)
      Object.assign(lane, { nextEpisode: first + lane.copy, roundsLeft: Infinity, playing: false, recast: false });
    await this.play(pacer);
    this.rollout.segments.sort((one, other) => one.episode - other.episode);
    return this.finished.sort((one, other) => one.number - other.number);
  }

  /** How many steps each copy's episode under way has lasted. */
  get episodeLengths(): number[] {
    return this.lanes.filter(({ playing }) => playing).map(({ length }) => length);
  }

  /** Each copy's latest episode, in a run of fixed-length rollouts. Between batches of whole episodes there are none. */
  inFlight(): InFlight[] {
    if (this.episodeEnd < Infinity || this.lanes[0].episode < 0) return [];
    return this.lanes.map((lane) => inFlightOf(lane, this.logs[lane.copy], this.copies.exchange, this.rollout.layouts));
  }

  /** Brings new copies to where others were. Returns how many did not get there, and go on with their next episodes. */
  async resume(episodes: readonly InFlight[], pacer: Pacer): Promise<number> {
    const { lanes, settings } = this;
    const fits = ({ cast = [], memories = new Float32Array(), pending = [] }: InFlight, copy: number): boolean =>
      memories.length === lanes[copy]?.memories.length &&
      pending.every(({ seat }) => seat < lanes[copy].seats.length) &&
      cast.every((player) => player < settings.players.length);
    if (!episodes.every(fits)) throw damaged("its episodes under way do not fit this run");
    episodes.forEach(({ episode, actions }, copy) => {
      this.lanes[copy].nextEpisode = episode;
      this.beginEpisode(this.lanes[copy]);
      this.logs[copy].restart(actions);
    });
    await replay(this.copies, this.rollout.layouts, this.lanes, episodes, pacer);
    return episodes.filter((_, copy) => !this.lanes[copy].playing).length;
  }

  private async play(pacer: Pacer): Promise<void> {
    const { rollout } = this;
    rollout.clear();
    this.finished = [];
    this.decisions = 0;
    for (const lane of this.lanes) this.reopenSegments(lane);
    while (this.giveCommands()) {
      const pending = this.copies.advance();
      if (pending) await pacer.waitFor(pending);
      this.takeResults();
      if (pacer.due) await pacer.rest();
    }
    for (const lane of this.lanes) this.suspendSegments(lane);
    rollout.segments = rollout.segments.filter(({ rows }) => rows.length > 0);
  }

  /** Decides what each copy does in this round. Returns whether any has something to do. */
  private giveCommands(): boolean {
    const { lanes, queues } = this;
    const { commands, presence } = this.copies.exchange;
    let busy = false;
    for (let copy = 0; copy < lanes.length; copy++) {
      const lane = lanes[copy];
      let command: number = Command.idle;
      if (lane.playing && lane.roundsLeft > 0) {
        lane.roundsLeft--;
        command = Command.step;
        for (let index = 0; index < lane.seats.length; index++) {
          const seat = lane.seats[index];
          if (presence[seat.slot] !== Presence.due) continue;
          while (queues.length <= seat.player) queues.push({ seats: [], streams: [], count: 0 });
          const queue = queues[seat.player];
          queue.seats[queue.count] = seat;
          queue.streams[queue.count++] = lane.stream;
        }
      } else if (!lane.playing && lane.nextEpisode < this.episodeEnd) {
        this.beginEpisode(lane);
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
    const { decide, rollout } = this.settings.players[player];
    const { exchange } = this.copies;
    const { seats, streams, count } = this.queues[player];
    const recorded = player === 0 && this.settings.record;
    this.queues[player].count = 0;
    if (!recorded) rollout.clear();
    const first = rollout.size;
    for (let index = 0; index < count; index++) rollout.add(exchange, seats[index].slot, seats[index].memory);
    const { table } = rollout;
    decide(table, first, count, streams);
    for (let index = 0; index < count; index++) {
      const seat = seats[index];
      const { lane } = seat;
      const row = first + index;
      // In an opening the player still looks, so that its memory misses nothing.
      if (lane.length < lane.opening) this.atRandom(table, row, 1, [lane.stream]);
      else if (recorded) this.record(seat, row);
      seat.decisions++;
      copyRow(table.actions, row, exchange.actions, seat.slot, rollout.layouts.action.size);
      if (table.memories)
        seat.memory.set(table.nextMemories.subarray(row * table.memorySize, (row + 1) * table.memorySize));
    }
  }

  private record(seat: Seat, row: number): void {
    const segment = (seat.decisions > 0 && seat.segment) || this.openSegment(seat, seat.decisions, false);
    segment.rows.push(row);
    seat.row = row;
    seat.discount = 1;
    this.rollout.table.rewards[row] = 0;
    this.decisions++;
  }

  private openSegment(seat: Seat, firstStep: number, carried: boolean): Segment {
    seat.segment = { episode: seat.lane.episode, firstStep, rows: [], finalRow: undefined, truncated: false, carried };
    this.rollout.segments.push(seat.segment);
    return seat.segment;
  }

  /** The episode's seed depends on its identity alone: its number in the run, or in its copy. */
  private beginEpisode(lane: Lane): void {
    const { exchange } = this.copies;
    const { cast, randomOpening, maxSteps, stepCap = STEP_CAP } = this.settings;
    const { copy, stream, seats } = lane;
    const whole = this.episodeEnd < Infinity;
    const seed = deriveSeed(deriveSeed(this.settings.seed, whole ? -1 : copy), lane.nextEpisode);
    stream.reseed(deriveSeed(seed, Purpose.actions));
    lane.begin(lane.nextEpisode);
    lane.nextEpisode += whole ? this.lanes.length : 1;
    lane.opening = randomOpening ? stream.random.int(randomOpening + 1) : 0;
    const players = cast?.(lane.episode, stream.random);
    for (let seat = 0; seat < seats.length && !lane.recast; seat++) seats[seat].player = players?.[seat] ?? 0;
    this.logs[copy].restart();
    exchange.seeds[copy] = seed;
    exchange.callsLeft[copy] = maxSteps ?? stepCap;
  }

  /** A seat's latest decision is credited with all that the seat is paid until its next, also after its character has left. */
  private takeResults(): void {
    const { lanes, settings } = this;
    const { exchange } = this.copies;
    const { commands, rewards, endings, callsLeft } = exchange;
    for (let copy = 0; copy < lanes.length; copy++) {
      if (commands[copy] !== Command.step) continue;
      const lane = lanes[copy];
      for (let index = 0; index < lane.seats.length; index++) {
        const seat = lane.seats[index];
        if (seat.decisions === 0 && seat.used) {
          seat.discount *= this.gamma;
          this.paysAfterLeaving ||= rewards[seat.slot] !== 0;
        }
        if (seat.segment) this.rollout.table.rewards[seat.row] += seat.discount * rewards[seat.slot];
      }
      lane.tally(exchange);
      if (this.episodeEnd === Infinity) this.logs[copy].append(exchange.actions, copy);
      if (endings[copy] === Ending.none) continue;
      const truncated = endings[copy] === Ending.truncated;
      const cut = truncated && callsLeft[copy] === 0 && settings.maxSteps === undefined;
      if (!lane.recastIfAbsent()) this.finished.push(lane.finish(truncated, cut));
      this.closeSegments(lane, truncated);
    }
  }

  /**
   * At the end of an episode. If it was truncated, each character that is left bootstraps from its final observation.
   * In a turn-based game only one player has an observation, and the result stands as it is: the game is over for all.
   */
  private closeSegments({ seats }: Lane, truncated: boolean): void {
    const { exchange } = this.copies;
    const hasFuture = truncated && seats.every(({ slot }) => exchange.presence[slot] !== Presence.waiting);
    for (const seat of seats) {
      const { segment, slot, memory, decisions } = seat;
      seat.segment = undefined;
      if (!segment || !hasFuture || decisions === 0) continue;
      segment.finalRow = this.rollout.add(exchange, slot, memory);
      segment.truncated = true;
    }
  }

  /**
   * At the end of a batch. A seat that is due bootstraps from its observation. A player who waits for its turn, or a
   * character that has left, may still be paid for its last decision. That decision is held over for the next batch,
   * and the ones before it bootstrap from its value.
   */
  private suspendSegments({ seats }: Lane): void {
    const { rollout } = this;
    const { exchange } = this.copies;
    for (const seat of seats) {
      const { segment, slot, memory, decisions, discount } = seat;
      seat.segment = undefined;
      if (!segment) continue;
      if (exchange.presence[slot] === Presence.due) {
        if (decisions > 0) segment.finalRow = rollout.add(exchange, slot, memory);
      } else if (decisions > 0 || this.paysAfterLeaving) {
        segment.finalRow = segment.rows.pop();
        seat.pending = { firstStep: segment.firstStep + segment.rows.length, discount, row: rollout.readRow(seat.row) };
      }
    }
  }

  /** At the start of a batch, each decision that was held over begins a segment. */
  private reopenSegments({ seats, playing }: Lane): void {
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
