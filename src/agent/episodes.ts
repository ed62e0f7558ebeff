// Episodes as users see them, to and from the rows of a rollout.
import { isRecord, mustBe, SpaceError, UsageError } from "../base/errors.js";
import type { Actor } from "../policy/actor.js";
import { FrameStack } from "../policy/frame-stack.js";
import { pick, type RolloutBuffer, type Segment } from "../rollout/rollout-buffer.js";
import type { Action, Mask, Observation, Space } from "../spaces/spaces.js";
import {
  flatten,
  flattenMask,
  isLegal,
  listLengths,
  NO_MASK,
  newestFrame,
  readObservation,
  unflatten,
  unflattenCategories,
  writeObservation,
} from "../spaces/values.js";

/** Some decisions: what was seen, and what was chosen. */
export interface Steps<O extends Space = Space, A extends Space = Space> {
  readonly observations: readonly Observation<O>[];
  /** As they were drawn: the environment gets a continuous action clipped to its bounds. */
  readonly actions: readonly Observation<A>[];
  /** Present where the environment has masks. */
  readonly masks?: readonly Mask[];
}

/** One trajectory τ, as plain data with an entry for each step. */
export interface Episode<O extends Space = Space, A extends Space = Space> extends Steps<O, A> {
  readonly observations: Action<O>[];
  readonly actions: Action<A>[];
  readonly rewards: Float64Array;
  /** Whether it reached a real end. If it was cut short, `finalObservation` is where. */
  readonly terminated: boolean;
  readonly finalObservation?: Action<O>;
}

export function readEpisode(
  { columns, layouts }: RolloutBuffer,
  { rows, finalRow }: Segment,
  { gaussian }: Actor,
): Episode {
  const { observation, action } = layouts;
  const { masks } = columns;
  const observe = (row: number): unknown => readObservation(observation, columns, row);
  const drawn = new Float64Array(action.size);
  const actions = rows.map((row) => {
    for (let index = 0; index < action.size; index++) {
      const sample = columns.samples[row * action.size + index];
      drawn[index] =
        index < action.continuousSize
          ? gaussian.scaling.centre[index] + gaussian.scaling.radius[index] * sample
          : sample;
    }
    return unflatten(action, drawn, 0);
  });
  return {
    observations: rows.map(observe),
    actions,
    ...(masks && {
      masks: rows.map(
        (row) =>
          unflattenCategories(action, masks, row * action.categoryCount, listLengths(layouts, columns, row)) as Mask,
      ),
    }),
    rewards: pick(columns.rewards, rows),
    terminated: finalRow === undefined,
    ...(finalRow !== undefined && { finalObservation: observe(finalRow) }),
  };
}

/** Replaces the rollout's contents. The values are checked, since a user may have changed them. */
export function writeEpisodes(
  rollout: RolloutBuffer,
  episodes: readonly (Steps & Partial<Episode>)[],
  { gaussian, spec }: Actor,
): void {
  const { observation, action } = rollout.layouts;
  const seen = {
    observations: new Float64Array(observation.size),
    pixels: new Uint8Array(observation.frameSize),
    masks: new Uint8Array(action.categoryCount),
  };
  const frameStack = new FrameStack(observation.frameSize, spec.frames);
  const addRow = (value: unknown, mask: unknown): number => {
    writeObservation(observation, value, seen, 0, "observation");
    if (rollout.columns.masks) flattenMask(action, mask, seen.masks, 0, "mask", seen.observations);
    const row = rollout.add(seen, 0, { frameStack });
    frameStack.push(newestFrame(observation, seen, 0));
    return row;
  };
  if (!Array.isArray(episodes)) throw new UsageError(mustBe("episodes", episodes, "a list of episodes"));
  rollout.clear();
  rollout.segments = episodes.map((given: Steps & Partial<Episode>, episode): Segment => {
    if (
      !isRecord(given as unknown) ||
      !Array.isArray(given.actions) ||
      given.observations?.length !== given.actions.length
    ) {
      throw new UsageError(mustBe("An episode", given, "{ observations, actions }, with as many of each"));
    }
    frameStack.clear();
    const rows = given.actions.map((chosen, step) => {
      const row = addRow(given.observations[step], given.masks?.[step] ?? (spec.masked ? undefined : NO_MASK));
      const { samples, masks, rewards } = rollout.columns;
      flatten(action, chosen, samples, row * action.size, "action");
      for (let index = 0, at = row * action.size; index < action.continuousSize; index++, at++) {
        samples[at] = (samples[at] - gaussian.scaling.centre[index]) / gaussian.scaling.radius[index];
      }
      if (masks && !isLegal(action, samples, masks, row))
        throw new SpaceError(mustBe("action", chosen, "one that the mask allows"));
      rewards[row] = given.rewards ? given.rewards[step] : 0;
      if (!Number.isFinite(rewards[row]))
        throw new UsageError(mustBe(`rewards[${step}]`, given.rewards?.[step], "a finite number"));
      return row;
    });
    const finalRow = given.finalObservation === undefined ? undefined : addRow(given.finalObservation, NO_MASK);
    return { episode, firstStep: 0, rows, finalRow };
  });
}
