import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";

/**
 * Keeps a time limit from making giving up look better than it is. The critic values the final observation as if the
 * episode went on, but beyond the limit no cost is ever paid. So that value is raised to 0, once an episode that ended
 * early has done worse than one that reached the limit. Until then an early end is no trap, as where it is the goal,
 * and the plain estimate is the less noisy one.
 */
export class TimeLimitFloor implements Stateful {
  private worstTerminated = Infinity;
  private bestTruncated = -Infinity;

  observe(episodes: readonly FinishedEpisode[], { segments }: RolloutBuffer): void {
    for (const { truncated, return: paid } of episodes) {
      if (truncated) this.bestTruncated = Math.max(this.bestTruncated, paid);
      else this.worstTerminated = Math.min(this.worstTerminated, paid);
    }
    // A character's life can end before its episode does, and the episode's return does not tell what that cost.
    if (episodes[0]?.seats && segments.some(({ finalRow }) => finalRow === undefined)) this.worstTerminated = -Infinity;
  }

  /** Call once the rollout has the critic's values. */
  apply({ columns: { values }, segments }: RolloutBuffer): void {
    if (this.worstTerminated >= this.bestTruncated) return;
    for (const { finalRow, truncated } of segments) {
      if (truncated && finalRow !== undefined) values[finalRow] = Math.max(values[finalRow], 0);
    }
  }

  save(): StateDict {
    return { endings: Float64Array.of(this.worstTerminated, this.bestTruncated) };
  }

  load(read: StateReader): void {
    [this.worstTerminated, this.bestTruncated] = read("endings");
  }
}
