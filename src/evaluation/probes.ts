// What a run finds out about its environment before it starts, by a little play on a copy of its own.
import { formatNumber } from "../base/format.js";
import { thenClose } from "../base/resources.js";
import { mean, momentsOf, standardError, stdOf } from "../base/statistics.js";
import { Yielder } from "../base/yielder.js";
import type { EnvDefinition } from "../environment/contract.js";
import { openVectorEnv } from "../environment/open-vector-env.js";
import { subtract } from "../estimators/baselines.js";
import { withArena } from "../kernels/backends.js";
import type { Options } from "../options/options.js";
import { Collector } from "../rollout/collector.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { ChooseActions } from "../rollout/rollout-buffer.js";
import { Layout } from "../spaces/layout.js";
import { UNBOUNDED } from "../spaces/spaces.js";
import { fieldOf } from "../spaces/values.js";
import { playerOf } from "./players.js";

/** With up to this many slots, it hardly matters to a batch how many of them are filled. */
const FEW_SLOTS = 8;
const CROWD_EPISODES = 2;
const CROWD_STEPS = 256;

/** Bounds that are at least this far apart may only stand for "no limit". */
const WIDE_BOUNDS = 1e4;
/** Actions are tried at up to this share of the bounds' range. Where the bounds are real, that is next to nothing. */
const SMALL_SHARE = 1 / 2048;
const BOUNDS_EPISODES = 32;
const BOUNDS_STEPS = 100;

const TRACE_STEPS = 256;

export const FALSE_BOUNDS_FIX =
  "Give the range in which the useful actions lie, or infinite bounds if they are near 1. " +
  "To keep these bounds, set the option scaleActions: false explores near 0, and true the whole range.";

/** What random play shows of a world with many slots. */
export interface Crowd {
  /** How many characters act in a step, on average. */
  readonly characters: number;
  /** The mean length of an episode, in steps. */
  readonly length: number;
}

type Settings = Pick<Options, "actionRepeat" | "workers" | "stepTimeout"> & { signal?: AbortSignal };

/** Plays the same episodes at random. `adjust` may look at each round's actions, and change them. */
type Play = (episodes: number, maxSteps: number, adjust: ChooseActions) => Promise<FinishedEpisode[]>;

/** Undefined where there is nothing to find out. */
export async function measureCrowd(env: EnvDefinition, settings: Settings = {}): Promise<Crowd | undefined> {
  if ((env.agents ?? 1) <= FEW_SLOTS || env.live) return undefined;
  let decisions = 0;
  const episodes = await withRandomPlay(env, settings, (play) =>
    play(CROWD_EPISODES, CROWD_STEPS, (_table, _first, count) => {
      decisions += count;
    }),
  );
  const length = mean(episodes.map((episode) => episode.length));
  return { characters: Math.max(1, Math.round(decisions / (CROWD_EPISODES * length))), length };
}

/**
 * Training explores a continuous action over its whole range. If the bounds only stand for "no limit", as ±1e10 often
 * does, it never finds the useful actions. The sign of that is that tiny actions already change the return.
 * Returns the problem in words, if there is one.
 */
export async function findFalseBounds(env: EnvDefinition, settings: Settings = {}): Promise<string | undefined> {
  const action = new Layout(env.actionSpace);
  const [low, high] = [action.bounds("low"), action.bounds("high")];
  const ranges = low.map((bound, index) => high[index] - bound);
  const wide = [...ranges.keys()].filter((index) => ranges[index] >= WIDE_BOUNDS && ranges[index] < UNBOUNDED);
  if (wide.length === 0 || env.live) return;

  const matters = await withRandomPlay(env, settings, async (play) => {
    /** The returns when each wide action is 0, or the nearest bound, plus noise of this size. */
    const returnsAt = async (size: number): Promise<Float64Array> => {
      const episodes = await play(BOUNDS_EPISODES, BOUNDS_STEPS, ({ actions }, first, count, streams) => {
        for (let row = 0; row < count; row++) {
          for (const index of wide) {
            const clamp = (value: number): number => Math.max(low[index], Math.min(high[index], value));
            const noise = Math.min(size, SMALL_SHARE * ranges[index]) * streams[row].normal();
            actions[(first + row) * action.size + index] = clamp(clamp(0) + noise);
          }
        }
      });
      return Float64Array.from(episodes, (episode) => episode.return);
    };
    const still = await returnsAt(0);
    const usual = stdOf(momentsOf(still)) || Math.abs(still[0]);
    for (const size of usual > 0 ? [1, 32, Infinity] : []) {
      const changes = subtract(await returnsAt(size), still);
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
 * Each observation and return of some seeded random play, or undefined if the same play does not repeat. They are
 * rounded to float32, since the last digits of `Math` differ between machines.
 */
export async function traceRandomPlay(env: EnvDefinition, settings: Settings): Promise<number[] | undefined> {
  if (env.live) return undefined;
  const { size } = new Layout(env.observationSpace);
  return withRandomPlay(env, settings, async (play) => {
    const [{ length }] = await play(1, TRACE_STEPS, () => {});
    const trace = async (): Promise<number[]> => {
      const sums: number[] = [];
      const episodes = await play(Math.ceil(TRACE_STEPS / length), TRACE_STEPS, ({ observations }, first, count) => {
        // One weighted sum stands for a round's observations, which may be large.
        const seen = observations.subarray(first * size, (first + count) * size);
        sums.push(seen.reduce((sum, value, index) => sum + (index + 1) * Math.fround(value), 0));
      });
      const returns = episodes.flatMap((episode) =>
        (episode.seats ?? [episode]).map((seat) => Math.fround(seat.return)),
      );
      return [...sums, ...returns];
    };
    const [once, again] = [await trace(), await trace()];
    return `${once}` === `${again}` ? once : undefined;
  });
}

async function withRandomPlay<Result>(
  env: EnvDefinition,
  { signal, ...settings }: Settings,
  work: (play: Play) => Promise<Result>,
): Promise<Result> {
  return withArena(async (arena) => {
    const vectorEnv = await openVectorEnv(env, { ...settings, count: 1, seed: 1 });
    const { act: atRandom, rollout } = playerOf("random", { env, arena, masked: vectorEnv.masked });
    return thenClose(vectorEnv, () =>
      work((episodes, maxSteps, adjust) => {
        const act: ChooseActions = (...round) => {
          atRandom(...round);
          adjust(...round);
        };
        const limit = Math.min(env.maxSteps ?? Infinity, maxSteps);
        const collector = new Collector(vectorEnv, { players: [{ act, rollout }], seed: 1, maxSteps: limit });
        return collector.collectEpisodes(0, episodes, new Yielder(signal));
      }),
    );
  });
}
