import type { Actor } from "../policy/actor.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";

/** The log ratio is clipped to ± this, so that one action that the reference would hardly ever take cannot outweigh the batch. */
const LOG_RATIO_LIMIT = 3;

/** A penalty of coefficient · KL(π ‖ reference). */
export interface KlPenalty {
  readonly reference: Actor;
  readonly coefficient: number;
}

/**
 * Adds the penalty's gradient by way of the advantages:
 *
 *   advantage −= coefficient · (log π(action) − log reference(action))
 *
 * With memory, the reference reads the learner's hidden states. That is close enough if it is only a few updates older.
 */
export function* applyKlPenalty(
  { columns, rows }: RolloutBuffer,
  { reference, coefficient }: KlPenalty,
): Generator<void> {
  const { capacity } = reference.network;
  for (let first = 0; first < rows.length; first += capacity) {
    const part = rows.subarray(first, first + capacity);
    const logs = reference.evaluateActions(columns, part);
    for (let index = 0; index < part.length; index++) {
      const logRatio = columns.logProbabilities[part[index]] - logs[index];
      columns.advantages[part[index]] -= coefficient * Math.max(-LOG_RATIO_LIMIT, Math.min(logRatio, LOG_RATIO_LIMIT));
    }
    yield;
  }
}
