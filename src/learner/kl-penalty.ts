import type { Yielder } from "../base/yielder.js";
import type { Actor } from "../policy/actor.js";
import { logProbabilitiesOf } from "../policy/likelihood.js";
import type { RolloutColumns } from "../rollout/rollout-buffer.js";

/** One action that the anchor would hardly ever take must not outweigh the batch. */
const LOG_RATIO_LIMIT = 3;

/**
 * Self-play by plain gradients circles round a mixed equilibrium, as in rock-paper-scissors, in ever wider loops. A
 * pull toward a recent self damps them, and unlike an entropy bonus it leaves the equilibrium where it is (Perolat and
 * others, 2021). This adds the gradient of −pull · KL(π ‖ anchor):
 *
 *   advantage −= pull · (log π(action) − log anchor(action))
 *
 * With memory, the anchor reads the learner's recurrent state, which is near enough as it is only a few updates older.
 */
export async function pullToward(
  anchor: Actor,
  pull: number,
  columns: RolloutColumns,
  rows: Int32Array,
  yielder: Yielder,
): Promise<void> {
  for (let first = 0; first < rows.length; first += anchor.slots) {
    const block = rows.subarray(first, first + anchor.slots);
    const anchored = logProbabilitiesOf(anchor, columns, block);
    for (let slot = 0; slot < block.length; slot++) {
      const logRatio = columns.logProbabilities[block[slot]] - anchored[slot];
      columns.advantages[block[slot]] -= pull * Math.max(-LOG_RATIO_LIMIT, Math.min(logRatio, LOG_RATIO_LIMIT));
    }
    if (yielder.due) await yielder.yield();
  }
}
