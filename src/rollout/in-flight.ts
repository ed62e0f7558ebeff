// Episodes that are under way between two rollouts. An episode is a function of its seed and its actions, so keeping
// those is enough to bring any environment back to where it was.
import type { Yielder } from "../base/yielder.js";
import { AgentStatus, allLegal, Command, Ending, type StepBuffers, type VectorEnv } from "../environment/vector-env.js";
import type { Layouts } from "../spaces/layout.js";
import type { EnvState, PendingDecision } from "./env-state.js";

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
  readonly hiddenStates?: Float32Array;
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
    vectorEnv: number,
  ) {
    this.limit = Math.min(LOGGED_DECISIONS * size, LOGGED_NUMBERS / vectorEnv);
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

export function inFlightOf(envState: EnvState, log: ActionLog, buffers: StepBuffers, layouts: Layouts): InFlight {
  const { episode, stream, length, seats, hiddenStates, playing, recast } = envState;
  const pending = seats.flatMap(({ pending }, seat) => (pending ? [{ ...pending, seat }] : []));
  return {
    episode,
    stream: Array.from(stream.state),
    length,
    return: envState.paid,
    observation: observationsOf(envState, buffers, layouts),
    actions: playing ? log.read() : undefined,
    cast: seats.length > 1 ? seats.map(({ player }) => player) : undefined,
    recast: recast || undefined,
    hiddenStates: hiddenStates.length > 0 ? hiddenStates.slice() : undefined,
    pending: pending.length > 0 ? pending : undefined,
  };
}

function observationsOf(
  { seats }: EnvState,
  { status, observations }: StepBuffers,
  { observation }: Layouts,
): Float64Array {
  const due = seats.filter(({ slot }) => status[slot] === AgentStatus.due);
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
  vectorEnv: VectorEnv,
  layouts: Layouts,
  envStates: readonly EnvState[],
  episodes: readonly InFlight[],
  yielder: Yielder,
): Promise<void> {
  const { buffers } = vectorEnv;
  const { commands, endings, status } = buffers;
  const size = buffers.seats * layouts.action.size;
  for (let step = -1; ; step++) {
    episodes.forEach(({ actions, length }, copy) => {
      const envState = envStates[copy];
      commands[copy] = Command.idle;
      if (actions?.length !== length * size) envState.playing = false;
      if (!actions || !envState.playing || step >= length) return;
      if (step >= 0) {
        buffers.actions.set(actions.subarray(step * size, (step + 1) * size), copy * size);
        if (vectorEnv.masked) envState.playing = allLegal(layouts, buffers, copy);
        for (const seat of envState.seats) if (status[seat.slot] === AgentStatus.due) seat.decisions++;
      }
      if (envState.playing) commands[copy] = step < 0 ? Command.reset : Command.step;
    });
    if (commands.every((command) => command === Command.idle)) break;
    const pending = vectorEnv.advance();
    if (pending) await yielder.waitFor(pending);
    for (const envState of envStates.filter(({ copy }) => commands[copy] === Command.step)) {
      envState.tally(buffers);
      envState.playing = endings[envState.copy] === Ending.none;
    }
    if (yielder.due) await yielder.yield();
  }
  // These steps have been reported once already.
  await vectorEnv.takeMetrics();
  episodes.forEach((episode, copy) => {
    const envState = envStates[copy];
    envState.playing &&=
      envState.paid === episode.return && `${observationsOf(envState, buffers, layouts)}` === `${episode.observation}`;
    envState.stream.state.set(episode.stream);
    envState.hiddenStates.set(episode.hiddenStates ?? []);
    for (const [index, seat] of envState.seats.entries()) seat.player = episode.cast?.[index] ?? 0;
    envState.recast = envState.playing && episode.recast === true;
    for (const { seat, ...pending } of episode.pending ?? []) envState.seats[seat].pending = pending;
  });
}
