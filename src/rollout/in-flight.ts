// Saves and restores the episodes that are unfinished between two rollouts. An episode is determined by its seed and
// its actions, so replaying those restores the state of any environment.
import type { Yielder } from "../base/yielder.js";
import { AgentStatus, allLegal, Command, Ending, type StepBuffers, type VectorEnv } from "../environment/vector-env.js";
import type { Layouts } from "../spaces/layout.js";
import { newestFrame } from "../spaces/values.js";
import type { EnvState, PendingDecision } from "./env-state.js";
import { summaryOf } from "./observation-summary.js";

export interface InFlight {
  /** The episode's number within its copy. */
  readonly episode: number;
  /** The state of the random generator that samples the episode's actions. */
  readonly stream: readonly number[];
  /** A replay must reproduce these: the length, the sum of the seats' returns, and the acting seats' observations. */
  readonly length: number;
  readonly return: number;
  readonly observation: Float64Array;
  /** The actions of every seat at every step, flat. Undefined if the episode has ended, or was too long to log. */
  readonly actions: Float64Array | undefined;
  /** With several seats, the player in each. */
  readonly seatPlayers?: readonly number[];
  readonly reassigned?: boolean;
  readonly hiddenStates?: Float32Array;
  /** The decisions that were moved to the next batch. */
  readonly pending?: readonly (PendingDecision & { readonly seat: number })[];
}

/** The limits of the action logs: the count of numbers over all copies, and the count of decisions in one episode. */
const MAX_LOGGED_NUMBERS = 2 ** 22;
const MAX_LOGGED_DECISIONS = 100_000;

/** The actions of one copy's current episode. An array that `read` has returned is never modified. */
export class ActionLog {
  private values: Float64Array | undefined = new Float64Array();
  private used = 0;
  /** Whether a caller may hold a view of `values`, in which case `restart` must not reuse the array. */
  private shared = false;
  private readonly limit: number;

  constructor(
    private readonly size: number,
    copies: number,
  ) {
    this.limit = Math.min(MAX_LOGGED_DECISIONS * size, MAX_LOGGED_NUMBERS / copies);
  }

  restart(stored?: Float64Array): void {
    if (stored || this.shared || !this.values) this.values = stored ?? new Float64Array();
    this.shared = stored !== undefined;
    this.used = stored?.length ?? 0;
  }

  /** Appends one copy's part of `StepBuffers.actions`. */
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
    this.shared = true;
    return this.values?.subarray(0, this.used);
  }
}

export function inFlightOf(envState: EnvState, log: ActionLog, buffers: StepBuffers, layouts: Layouts): InFlight {
  const { episode, stream, length, seats, hiddenStates, playing, reassigned } = envState;
  const pending = seats.flatMap(({ pending }, seat) => (pending ? [{ ...pending, seat }] : []));
  return {
    episode,
    stream: Array.from(stream.state),
    length,
    return: envState.totalReturn,
    observation: observationsOf(envState, buffers, layouts),
    actions: playing ? log.read() : undefined,
    seatPlayers: seats.length > 1 ? seats.map(({ player }) => player) : undefined,
    reassigned: reassigned || undefined,
    hiddenStates: hiddenStates.length > 0 ? hiddenStates.slice() : undefined,
    pending: pending.length > 0 ? pending : undefined,
  };
}

function observationsOf({ seats }: EnvState, buffers: StepBuffers, { observation }: Layouts): Float64Array {
  const acting = seats.filter(({ bufferRow }) => buffers.status[bufferRow] === AgentStatus.acting);
  return Float64Array.from(acting.flatMap(({ bufferRow }) => [...summaryOf(observation, buffers, bufferRow)]));
}

/**
 * Replays the logged actions of each copy's episode, which the caller has just begun. Afterwards `playing` is true only
 * if every action was legal, the episode did not end, and its return and observation match the saved ones.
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
        if (vectorEnv.masked || layouts.action.pointsToList) envState.playing = allLegal(layouts, buffers, copy);
        for (const seat of envState.seats)
          if (status[seat.bufferRow] === AgentStatus.acting)
            seat.countDecision(newestFrame(layouts.observation, buffers, seat.bufferRow));
      }
      if (envState.playing) commands[copy] = step < 0 ? Command.reset : Command.step;
    });
    if (commands.every((command) => command === Command.idle)) break;
    const pending = vectorEnv.advance();
    if (pending) await yielder.waitFor(pending);
    for (const envState of envStates.filter(({ copy }) => commands[copy] === Command.step)) {
      envState.countStep(buffers);
      envState.playing = endings[envState.copy] === Ending.none;
    }
    if (yielder.due) await yielder.yield();
  }
  // Discard the metrics of the replayed steps, which were reported before the checkpoint.
  await vectorEnv.takeMetrics();
  episodes.forEach((episode, copy) => {
    const envState = envStates[copy];
    envState.playing &&=
      envState.totalReturn === episode.return &&
      `${observationsOf(envState, buffers, layouts)}` === `${episode.observation}`;
    envState.stream.state.set(episode.stream);
    envState.hiddenStates.set(episode.hiddenStates ?? []);
    for (const [index, seat] of envState.seats.entries()) seat.player = episode.seatPlayers?.[index] ?? 0;
    envState.reassigned = envState.playing && episode.reassigned === true;
    for (const { seat, ...pending } of episode.pending ?? []) envState.seats[seat].pending = pending;
  });
}
