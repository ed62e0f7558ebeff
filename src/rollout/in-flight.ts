// Episodes that are under way between two rollouts. An episode is a function of its seed and its actions, so keeping
// those is enough to bring any environment back to where it was.
import type { Pacer } from "../base/pacer.js";
import { Command, type Copies, Ending } from "../environment/copies.js";
import type { Layouts } from "../spaces/layout.js";
import { isLegal } from "../spaces/values.js";

export interface InFlight {
  /** Its number in its copy. */
  readonly episode: number;
  /** The state of the stream that its actions are drawn from. */
  readonly stream: readonly number[];
  /** Where it stood. */
  readonly length: number;
  readonly return: number;
  readonly observation: Float64Array;
  /** Flat; absent if the episode was too long to log. */
  readonly actions: Float64Array | undefined;
}

/** The most numbers that are logged, over all copies, and the most decisions of one episode. */
const LOGGED_NUMBERS = 2 ** 22;
const LOGGED_DECISIONS = 100_000;

/** The actions of one copy's episode. A view that `read` has given never changes. */
export class ActionLog {
  private values: Float64Array | undefined = new Float64Array();
  private used = 0;
  private readonly limit: number;

  constructor(
    private readonly size: number,
    copies: number,
  ) {
    this.limit = Math.min(LOGGED_DECISIONS * size, LOGGED_NUMBERS / copies);
  }

  restart(values: Float64Array = new Float64Array()): void {
    this.values = values;
    this.used = values.length;
  }

  append(actions: Float64Array, rows: readonly number[]): void {
    const { size } = this;
    const needed = this.used + rows.length * size;
    if (needed > this.limit) this.values = undefined;
    if (!this.values) return;
    if (needed > this.values.length) {
      const earlier = this.values;
      this.values = new Float64Array(2 * needed);
      this.values.set(earlier);
    }
    const { values } = this;
    for (const row of rows)
      for (let index = 0; index < size; index++) values[this.used++] = actions[row * size + index];
  }

  read(): Float64Array | undefined {
    return this.values?.subarray(0, this.used);
  }
}

/**
 * Replays each copy's episode, whose seed and time limit are in the exchange. Returns whether each came out the same:
 * legal and unfinished all the way, with the same return, at the same observation.
 */
export async function replay(
  copies: Copies,
  { action, observation }: Layouts,
  episodes: readonly InFlight[],
  pacer: Pacer,
): Promise<boolean[]> {
  const { commands, actions, observations, masks, rewards, endings } = copies.exchange;
  const faithful = episodes.map((episode) => episode.actions !== undefined);
  const returns = episodes.map(() => 0);
  for (let step = -1; ; step++) {
    episodes.forEach((episode, copy) => {
      commands[copy] = Command.idle;
      if (!faithful[copy] || step >= episode.length) return;
      if (step >= 0) {
        actions.set(episode.actions?.subarray(step * action.size, (step + 1) * action.size) ?? [], copy * action.size);
        if (copies.masked) faithful[copy] = isLegal(action, actions, masks, copy);
      }
      if (faithful[copy]) commands[copy] = step < 0 ? Command.reset : Command.step;
    });
    if (commands.every((command) => command === Command.idle)) break;
    const pending = copies.advance();
    if (pending) await pacer.waitFor(pending);
    for (const [copy, command] of commands.entries()) {
      if (command !== Command.step) continue;
      returns[copy] += rewards[copy];
      faithful[copy] = endings[copy] === Ending.none;
    }
    if (pacer.due) await pacer.rest();
  }
  // These steps have been reported once already.
  await copies.takeMetrics();
  return episodes.map(
    (episode, copy) =>
      faithful[copy] &&
      returns[copy] === episode.return &&
      episode.observation.every((value, index) => value === observations[copy * observation.size + index]),
  );
}
