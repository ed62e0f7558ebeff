import type { Layout } from "../spaces/layout.js";
import { UNBOUNDED } from "../spaces/spaces.js";
import type { ChooseActions } from "./rollout-buffer.js";

/** Samples uniformly from the legal choices and between finite bounds, and otherwise from a clipped standard normal. */
export function randomActions(action: Layout): ChooseActions {
  const [low, high] = [action.bounds("low"), action.bounds("high")];
  const integers = action.integers();
  return ({ masks, actions }, first, count, streams) => {
    for (let row = first; row < first + count; row++) {
      const { random } = streams[row - first];
      let at = row * action.size;
      for (let index = 0; index < action.continuousSize; index++) {
        const bounded = high[index] - low[index] < UNBOUNDED;
        const value = bounded
          ? random.uniform(low[index], high[index])
          : Math.max(low[index], Math.min(high[index], random.normal()));
        actions[at++] = integers[index] ? Math.floor(value + 0.5) : value;
      }
      let start = row * action.categoryCount;
      for (const choices of action.nvec) {
        do actions[at] = random.int(choices);
        while (masks && !masks[start + actions[at]]);
        at++;
        start += choices;
      }
    }
  };
}
