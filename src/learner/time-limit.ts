import type { StateDict, Stateful, StateReader } from "../base/stateful.js";
import type { FinishedEpisode } from "../rollout/env-state.js";
import type { RolloutBuffer } from "../rollout/rollout-buffer.js";

/**
 * Stops a time limit from making it look better to end an episode early. The critic values a truncated episode's final
 * observation as if the costs went on, although none is ever incurred beyond the limit. So a negative value there is
 * raised to 0, once a terminated episode has had a lower return than a truncated one. Until then ending early is not a
 * mistake (it may be the goal), and the plain value is the less noisy estimate.
 */
export class TimeLimitFloor implements Stateful {
  private worstTerminated = Infinity;
  private bestTruncated = -Infinity;

  observe(episodes: readonly FinishedEpisode[], { segments }: RolloutBuffer): void {
    for (const { truncated, return: episodeReturn } of episodes) {
      if (truncated) this.bestTruncated = Math.max(this.bestTruncated, episodeReturn);
      else this.worstTerminated = Math.min(this.worstTerminated, episodeReturn);
    }
    // An agent can terminate before its episode ends, and the return does not show what that cost, so assume the worst.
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
