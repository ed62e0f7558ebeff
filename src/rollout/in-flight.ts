// Episodes that are under way between two rollouts. An episode is a function of its seed and its actions, so keeping
// those is enough to bring any environment back to where it was.
import type { Pacer } from "../base/pacer.js";
import { allLegal, Command, type Copies, Ending, type Exchange, Presence } from "../environment/copies.js";
import type { Layouts } from "../spaces/layout.js";
import type { Lane, PendingDecision } from "./lane.js";

export interface InFlight {
  /** Its number in its copy. */
  readonly episode: number;
  /** The state of the stream that its actions are drawn from. */
  readonly stream: readonly number[];
  /** Where it stood: the sum of the seats' returns, and the observations of those that were due. */
  readonly length: number;
  readonly return: number;
  readonly observation: Float64Array;
  /** Flat, for every seat at every step; absent if the episode was too long to log, or is not to go on. */
  readonly actions: Float64Array | undefined;
  /** With several seats, the player in each. */
  readonly cast?: readonly number[];
  readonly recast?: boolean;
  readonly memories?: Float32Array;
  /** The decisions that are held over for the next batch. */
  readonly pending?: readonly (PendingDecision & { readonly seat: number })[];
}

/** The most numbers that are logged, over all copies, and the most decisions of one episode. */
const LOGGED_NUMBERS = 2 ** 22;
const LOGGED_DECISIONS = 100_000;

/** The actions of one copy's episode. A view that `read` has given never changes. */
export class ActionLog {
  private values: Float64Array | undefined = new Float64Array();
  private used = 0;
  /** Whether someone holds a view of the values. */
  private lent = false;
  private readonly limit: number;

  constructor(
    private readonly size: number,
    copies: number,
  ) {
    this.limit = Math.min(LOGGED_DECISIONS * size, LOGGED_NUMBERS / copies);
  }

  restart(stored?: Float64Array): void {
    if (stored || this.lent || !this.values) this.values = stored ?? new Float64Array();
    this.lent = stored !== undefined;
    this.used = stored?.length ?? 0;
  }

  /** Appends one copy's share of the exchange's actions. */
  append(actions: Float64Array, copy: number): void {
    const { size } = this;
    const needed = this.used + size;
    if (needed > this.limit) this.values = undefined;
    if (!this.values) return;
    if (needed > this.values.length) {
      const earlier = this.values;
      this.values = new Float64Array(2 * needed + 64);
      this.values.set(earlier);
    }
    const { values } = this;
    for (let index = 0; index < size; index++) values[this.used++] = actions[copy * size + index];
  }

  read(): Float64Array | undefined {
    this.lent = true;
    return this.values?.subarray(0, this.used);
  }
}

export function inFlightOf(lane: Lane, log: ActionLog, exchange: Exchange, layouts: Layouts): InFlight {
  const { episode, stream, length, seats, memories, playing, recast } = lane;
  const pending = seats.flatMap(({ pending }, seat) => (pending ? [{ ...pending, seat }] : []));
  return {
    episode,
    stream: Array.from(stream.state),
    length,
    return: lane.paid,
    observation: observationsOf(lane, exchange, layouts),
    actions: playing ? log.read() : undefined,
    cast: seats.length > 1 ? seats.map(({ player }) => player) : undefined,
    recast: recast || undefined,
    memories: memories.length > 0 ? memories.slice() : undefined,
    pending: pending.length > 0 ? pending : undefined,
  };
}

function observationsOf({ seats }: Lane, { presence, observations }: Exchange, { observation }: Layouts): Float64Array {
  const due = seats.filter(({ slot }) => presence[slot] === Presence.due);
  const { size } = observation;
  const joined = new Float64Array(due.length * size);
  for (const [index, { slot }] of due.entries())
    joined.set(observations.subarray(slot * size, (slot + 1) * size), index * size);
  return joined;
}

/**
 * Replays each lane's episode, which has just been begun. A lane is still playing afterwards if it came out the same:
 * legal and unfinished all the way, with the same return, at the same observation.
 */
export async function replay(
  copies: Copies,
  layouts: Layouts,
  lanes: readonly Lane[],
  episodes: readonly InFlight[],
  pacer: Pacer,
): Promise<void> {
  const { exchange } = copies;
  const { commands, endings, presence } = exchange;
  const size = exchange.seats * layouts.action.size;
  for (let step = -1; ; step++) {
    episodes.forEach(({ actions, length }, copy) => {
      const lane = lanes[copy];
      commands[copy] = Command.idle;
      if (actions?.length !== length * size) lane.playing = false;
      if (!actions || !lane.playing || step >= length) return;
      if (step >= 0) {
        exchange.actions.set(actions.subarray(step * size, (step + 1) * size), copy * size);
        if (copies.masked) lane.playing = allLegal(layouts, exchange, copy);
        for (const seat of lane.seats) if (presence[seat.slot] === Presence.due) seat.decisions++;
      }
      if (lane.playing) commands[copy] = step < 0 ? Command.reset : Command.step;
    });
    if (commands.every((command) => command === Command.idle)) break;
    const pending = copies.advance();
    if (pending) await pacer.waitFor(pending);
    for (const lane of lanes.filter(({ copy }) => commands[copy] === Command.step)) {
      lane.tally(exchange);
      lane.playing = endings[lane.copy] === Ending.none;
    }
    if (pacer.due) await pacer.rest();
  }
  // These steps have been reported once already.
  await copies.takeMetrics();
  episodes.forEach((episode, copy) => {
    const lane = lanes[copy];
    lane.playing &&=
      lane.paid === episode.return && `${observationsOf(lane, exchange, layouts)}` === `${episode.observation}`;
    lane.stream.state.set(episode.stream);
    lane.memories.set(episode.memories ?? []);
    for (const [index, seat] of lane.seats.entries()) seat.player = episode.cast?.[index] ?? 0;
    lane.recast = lane.playing && episode.recast === true;
    for (const { seat, ...pending } of episode.pending ?? []) lane.seats[seat].pending = pending;
  });
}
