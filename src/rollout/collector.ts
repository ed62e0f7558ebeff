import type { Pacer } from "../base/pacer.js";
import { deriveSeed, Purpose, RandomStream } from "../base/random.js";
import { Command, type Copies, Ending } from "../environment/copies.js";
import { ActionLog, type InFlight, replay } from "./in-flight.js";
import { copyRow, type Rollout, type Segment, type Table } from "./rollout.js";

/** Where a whole episode is wanted and the environment has no `maxSteps`, it is cut after this many steps. */
export const STEP_CAP = 10_000;

/** Whoever chooses the actions: it fills in `count` rows from `first` on, each with its own random stream. */
export type Decide = (table: Table, first: number, count: number, streams: readonly RandomStream[]) => void;

export interface FinishedEpisode {
  readonly number: number;
  /** The plain sum of the environment's own rewards. */
  readonly return: number;
  readonly length: number;
  readonly truncated: boolean;
  /** Whether the step cap ended it, rather than the environment. */
  readonly cut: boolean;
}

export interface CollectorSettings {
  readonly decide: Decide;
  readonly seed: number;
  readonly maxSteps: number | undefined;
  readonly stepCap: number;
  /** Whether to keep the rows and segments, or only to score the episodes. */
  readonly record: boolean;
}

/** One copy of the environment, and the episode that it is playing. */
class Lane {
  readonly stream = new RandomStream(0);
  playing = false;
  episode = -1;
  nextEpisode = 0;
  length = 0;
  return = 0;
  /** The row of its latest decision, and the segment that this is in. */
  row = 0;
  segment: Segment | undefined;
  decisionsLeft = 0;

  constructor(readonly log: ActionLog) {}
}

/**
 * Plays the copies of an environment in rounds. In a round each copy either resets or takes one step, so a slow
 * reset holds up no other copy, and all the decisions of the round pass through the network together.
 */
export class Collector {
  private readonly lanes: Lane[];
  private readonly streams: RandomStream[] = [];
  private finished: FinishedEpisode[] = [];
  /** In a batch of whole episodes, the number of the first one beyond it. Infinite in a fixed-length rollout. */
  private episodeEnd = Infinity;

  constructor(
    private readonly copies: Copies,
    readonly rollout: Rollout,
    private readonly settings: CollectorSettings,
  ) {
    this.lanes = Array.from(
      { length: copies.count },
      () => new Lane(new ActionLog(rollout.layouts.action.size, copies.count)),
    );
  }

  /** Takes `steps` decisions in each copy, going on from where the last rollout stopped. */
  async collectSteps(steps: number, pacer: Pacer): Promise<FinishedEpisode[]> {
    for (const lane of this.lanes) lane.decisionsLeft = steps;
    await this.play(pacer);
    this.lanes.forEach((lane, copy) => {
      if (!lane.segment?.firstStep) lane.log.restart();
      lane.log.append(this.rollout.table.actions, lane.segment?.rows ?? []);
      this.closeSegment(lane, copy, true);
    });
    return this.finished;
  }

  /** Plays the run's episodes number `first` to `first + count − 1`. The copies take them in turn, long or short. */
  async collectEpisodes(first: number, count: number, pacer: Pacer): Promise<FinishedEpisode[]> {
    this.episodeEnd = first + count;
    this.lanes.forEach((lane, copy) => {
      Object.assign(lane, { nextEpisode: first + copy, decisionsLeft: Infinity, playing: false, segment: undefined });
    });
    await this.play(pacer);
    this.rollout.segments.sort((one, other) => one.episode - other.episode);
    return this.finished.sort((one, other) => one.number - other.number);
  }

  /** Between two fixed-length rollouts every copy is in an episode. Between batches of whole episodes none is. */
  inFlight(): InFlight[] {
    const { size } = this.rollout.layouts.observation;
    if (!this.lanes[0].playing) return [];
    return this.lanes.map(({ episode, stream, length, return: paid, log }, copy) => {
      const observation = this.copies.exchange.observations.slice(copy * size, (copy + 1) * size);
      return { episode, stream: Array.from(stream.state), length, return: paid, observation, actions: log.read() };
    });
  }

  /** Brings new copies to where others were. Returns how many did not get there, and go on with their next episodes. */
  async resume(episodes: readonly InFlight[], pacer: Pacer): Promise<number> {
    episodes.forEach(({ episode }, copy) => {
      this.lanes[copy].nextEpisode = episode;
      this.beginEpisode(this.lanes[copy], copy);
    });
    const faithful = await replay(this.copies, this.rollout.layouts, episodes, pacer);
    episodes.forEach(({ stream, length, return: paid, actions }, copy) => {
      const lane = Object.assign(this.lanes[copy], { playing: faithful[copy], length, return: paid });
      lane.stream.state.set(stream);
      lane.log.restart(actions);
    });
    return faithful.filter((same) => !same).length;
  }

  private async play(pacer: Pacer): Promise<void> {
    this.rollout.clear();
    this.finished = [];
    while (this.giveCommands()) {
      const pending = this.copies.advance();
      if (pending) await pacer.waitFor(pending);
      this.takeResults();
      if (pacer.due) await pacer.rest();
    }
  }

  /** Decides what each copy does in this round. Returns whether any has something to do. */
  private giveCommands(): boolean {
    const { lanes, rollout, streams, settings } = this;
    const { exchange } = this.copies;
    if (!settings.record) rollout.clear();
    const first = rollout.size;
    let busy = false;
    for (let copy = 0; copy < lanes.length; copy++) {
      const lane = lanes[copy];
      let command: number = Command.idle;
      if (lane.playing && lane.decisionsLeft > 0) {
        lane.decisionsLeft--;
        lane.row = rollout.add(exchange, copy);
        streams[lane.row - first] = lane.stream;
        command = Command.step;
      } else if (!lane.playing && lane.nextEpisode < this.episodeEnd) {
        this.beginEpisode(lane, copy);
        command = Command.reset;
      }
      exchange.commands[copy] = command;
      busy ||= command !== Command.idle;
    }
    settings.decide(rollout.table, first, rollout.size - first, streams);
    for (let copy = 0; copy < lanes.length; copy++) {
      if (exchange.commands[copy] !== Command.step) continue;
      copyRow(rollout.table.actions, lanes[copy].row, exchange.actions, copy, rollout.layouts.action.size);
    }
    return busy;
  }

  /** The episode's seed depends on its identity alone: its number in the run, or in its copy. */
  private beginEpisode(lane: Lane, copy: number): void {
    const { exchange } = this.copies;
    const whole = this.episodeEnd < Infinity;
    const seed = deriveSeed(deriveSeed(this.settings.seed, whole ? -1 : copy), lane.nextEpisode);
    lane.stream.reseed(deriveSeed(seed, Purpose.actions));
    lane.episode = lane.nextEpisode;
    lane.nextEpisode += whole ? this.lanes.length : 1;
    lane.playing = true;
    lane.length = 0;
    lane.return = 0;
    exchange.seeds[copy] = seed;
    exchange.callsLeft[copy] = this.settings.maxSteps ?? this.settings.stepCap;
  }

  private takeResults(): void {
    const { lanes, rollout, settings } = this;
    const { commands, rewards, endings, callsLeft } = this.copies.exchange;
    for (let copy = 0; copy < lanes.length; copy++) {
      if (commands[copy] !== Command.step) continue;
      const lane = lanes[copy];
      if (settings.record) {
        if (!lane.segment) {
          lane.segment = { episode: lane.episode, firstStep: lane.length, rows: [], finalRow: undefined };
          rollout.segments.push(lane.segment);
        }
        lane.segment.rows.push(lane.row);
        rollout.table.rewards[lane.row] = rewards[copy];
      }
      lane.length++;
      lane.return += rewards[copy];
      if (endings[copy] === Ending.none) continue;
      const truncated = endings[copy] === Ending.truncated;
      const cut = truncated && callsLeft[copy] === 0 && settings.maxSteps === undefined;
      this.finished.push({ number: lane.episode, return: lane.return, length: lane.length, truncated, cut });
      this.closeSegment(lane, copy, truncated);
      lane.playing = false;
    }
  }

  private closeSegment(lane: Lane, copy: number, hasFuture: boolean): void {
    if (lane.segment && hasFuture) lane.segment.finalRow = this.rollout.add(this.copies.exchange, copy);
    lane.segment = undefined;
  }
}
