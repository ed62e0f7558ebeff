import { defineMdp } from "policygrad";
import { RandomStream } from "../../src/base/random.js";

/** A random MDP with rewards along the way, in which some states lack some actions. Every action may end it. */
export function randomMdp(seed, { states = 4, gamma = 0.8, branches = 2 } = {}) {
  const { random } = new RandomStream(seed);
  const transitions = [];
  for (let state = 0; state < states; state++) {
    for (const action of ["a", "b", "c"].filter((name) => name === "a" || state === 0 || random() < 0.7)) {
      const end = random.uniform(0.15, 0.4);
      transitions.push({ state, action, next: "end", probability: end, reward: random.normal() });
      for (let branch = 0; branch < branches; branch++) {
        transitions.push({
          state,
          action,
          next: random.int(states),
          probability: (1 - end) / branches,
          reward: 1 + random.normal(),
        });
      }
    }
  }
  return defineMdp({ gamma, start: { 0: 0.75, 1: 0.25 }, transitions });
}

/** Rows such as "home walk work 0.8 1". */
export function mdpOf(gamma, ...rows) {
  const transitions = rows.map((row) => {
    const [state, action, next, probability, reward] = row.split(" ");
    return { state, action, next, probability, reward };
  });
  return defineMdp({ gamma, start: transitions[0].state, transitions });
}
