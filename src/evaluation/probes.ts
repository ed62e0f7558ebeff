// Short spells of random play on a separate copy, which measure an environment before a run starts.
import { formatNumber } from "../base/format.js";
import { mean, momentsOf, standardError, stdOf } from "../base/statistics.js";
import { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { subtract } from "../estimators/baselines.js";
import type { Options } from "../options/options.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import { summaryOf } from "../rollout/observation-summary.js";
import type { ChooseActions } from "../rollout/rollout-buffer.js";
import { layOut } from "../spaces/layout.js";
import { UNBOUNDED } from "../spaces/spaces.js";
import { fieldOf } from "../spaces/values.js";
import { playEpisodes, withEnvSession } from "./play-episodes.js";
import { playerOf } from "./players.js";

/** With up to this many slots, the number that are filled hardly affects the size of a batch. */
const FEW_SLOTS = 8;
const OCCUPANCY_EPISODES = 2;
const OCCUPANCY_STEPS = 256;

/** Bounds that are at least this far apart might be placeholders for "no limit". */
const WIDE_BOUNDS = 1e4;
/** Test actions are at most this fraction of the bounds' range, which has almost no effect if the bounds are real. */
const SMALL_FRACTION = 1 / 2048;
const BOUNDS_EPISODES = 32;
const BOUNDS_STEPS = 100;

export const FALSE_BOUNDS_FIX =
  "Give the range in which the useful actions lie, or infinite bounds if they are near 1. " +
  "To keep these bounds, set the option scaleActions: false explores near 0, and true the whole range.";

/** How full a world with many slots is, as measured in random play. */
export interface Occupancy {
  /** How many characters act in a step, on average. */
  readonly characters: number;
  /** The mean length of an episode, in steps. */
  readonly length: number;
}

type Settings = Pick<Options, "actionRepeat" | "workers" | "stepTimeout"> & {
  signal?: AbortSignal;
  /** The `index` that the copy is created with. */
  firstIndex?: number;
};

/** Plays at random, with the same seeds at every call. `adjust` may read or change each round's actions. */
type Play = (episodes: number, maxSteps: number, adjust: ChooseActions) => Promise<FinishedEpisode[]>;

/** Returns undefined for an environment that has few slots, or is live. */
export async function measureOccupancy(env: EnvDefinition, settings: Settings = {}): Promise<Occupancy | undefined> {
  if ((env.agents ?? 1) <= FEW_SLOTS || env.live) return undefined;
  let decisions = 0;
  const episodes = await withRandomPlay(env, settings, (play) =>
    play(OCCUPANCY_EPISODES, OCCUPANCY_STEPS, (_columns, _first, count) => {
      decisions += count;
    }),
  );
  const length = mean(episodes.map((episode) => episode.length));
  return { characters: Math.max(1, Math.round(decisions / (OCCUPANCY_EPISODES * length))), length };
}

/**
 * Training explores a continuous action over its whole range. If the bounds are placeholders for "no limit", as ±1e10
 * often is, training never finds the useful actions. This detects such bounds by testing whether tiny actions already
 * change the return. It returns a description of the problem, if there is one.
 */
export async function findFalseBounds(env: EnvDefinition, settings: Settings = {}): Promise<string | undefined> {
  const action = layOut(env).action;
  const [low, high] = [action.bounds("low"), action.bounds("high")];
  const ranges = low.map((bound, index) => high[index] - bound);
  const wide = [...ranges.keys()].filter((index) => ranges[index] >= WIDE_BOUNDS && ranges[index] < UNBOUNDED);
  if (wide.length === 0 || env.live) return;

  const matters = await withRandomPlay(env, settings, async (play) => {
    /** The returns when each action with wide bounds is 0 (or the bound nearest to 0) plus noise of this size. */
    const returnsAt = async (size: number): Promise<Float64Array> => {
      const episodes = await play(BOUNDS_EPISODES, BOUNDS_STEPS, ({ actions }, first, count, streams) => {
        for (let row = 0; row < count; row++) {
          for (const index of wide) {
            const clamp = (value: number): number => Math.max(low[index], Math.min(high[index], value));
            const noise = Math.min(size, SMALL_FRACTION * ranges[index]) * streams[row].normal();
            actions[(first + row) * action.size + index] = clamp(clamp(0) + noise);
          }
        }
      });
      return Float64Array.from(episodes, (episode) => episode.return);
    };
    const atZero = await returnsAt(0);
    const usual = stdOf(momentsOf(atZero)) || Math.abs(atZero[0]);
    for (const size of usual > 0 ? [1, 32, Infinity] : []) {
      const changes = subtract(await returnsAt(size), atZero);
      if (Math.abs(mean(changes)) > Math.max(4 * standardError(changes), usual / 4)) return true;
    }
    return false;
  });
  if (!matters) return;

  const [index] = wide;
  const part = action.parts.findLast(({ offset }) => offset <= index) ?? action.parts[0];
  const bounds = `${fieldOf(part, "action", index - part.offset)}, ${formatNumber(low[index])} to ${formatNumber(high[index])}`;
  return `The bounds of ${bounds}, are far wider than the useful actions: a thousandth of that range already decides the return.`;
}

/**
 * A fingerprint of the observations and returns of about `steps` steps of seeded random play. Values are rounded to
 * float32, since the last digits of `Math` functions differ between machines.
 */
export function traceRandomPlay(env: EnvDefinition, steps: number, settings: Settings): Promise<number[]> {
  const { observation } = layOut(env);
  return withRandomPlay(env, settings, async (play) => {
    const [{ length }] = await play(1, steps, () => {});
    const sums: number[] = [];
    const episodes = await play(Math.ceil(steps / length), steps, (columns, first, count) => {
      // A round's observations may be large, so they are reduced to one weighted sum.
      const seen = Array.from({ length: count }, (_, row) => [...summaryOf(observation, columns, first + row)]).flat();
      sums.push(seen.reduce((sum, value, index) => sum + (index + 1) * Math.fround(value), 0));
    });
    const returns = episodes.flatMap((episode) => (episode.seats ?? [episode]).map((seat) => Math.fround(seat.return)));
    return [...sums, ...returns];
  });
}

async function withRandomPlay<Result>(
  env: EnvDefinition,
  { signal, ...settings }: Settings,
  work: (play: Play) => Promise<Result>,
): Promise<Result> {
  return withEnvSession(env, { ...settings, count: 1, seed: 1 }, (session) => {
    const { act: actRandomly, rollout } = playerOf("random", session);
    return work(async (count, limit, adjust) => {
      const act: ChooseActions = (...round) => {
        actRandomly(...round);
        adjust(...round);
      };
      const maxSteps = Math.min(env.maxSteps ?? Infinity, limit);
      const yielder = new Yielder(signal);
      return (await playEpisodes(session, { player: { act, rollout }, count, seed: 1, maxSteps, yielder })).episodes;
    });
  });
}
