import { anyNumber } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { defineMdp, type Mdp } from "../tabular/mdp.js";
import { drawBandit } from "./pictures/tabular.js";

/** One step, in which action 0 gives `offset` + 1 and action 1 gives `offset`. It is hard to learn with no baseline. */
export function offsetBandit(options: { offset?: number } = {}): Mdp {
  const { offset } = parseSettings("offset-bandit option", options, { offset: [anyNumber, 10_000] });
  return defineMdp({
    name: "offset-bandit",
    description: "Choose between 10001 and 10000, which takes a baseline",
    gamma: 1,
    start: "start",
    transitions: [
      { state: "start", action: "better", next: "end", reward: offset + 1 },
      { state: "start", action: "worse", next: "end", reward: offset },
    ],
    maxSteps: 1,
    render: (context, _state, action) => drawBandit(context, [offset + 1, offset], action),
  });
}
