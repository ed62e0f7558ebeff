// An environment of any size, whose step computes for `busy` milliseconds and waits for `wait`.
import { setTimeout } from "node:timers/promises";
import { box, defineEnv, discrete } from "policygrad";

export default ({ inputs = 4, actions = 2, busy = 0, wait = 0 }) =>
  defineEnv({
    name: "synthetic",
    observationSpace: box({ low: -1, high: 1, shape: [inputs] }),
    actionSpace: discrete(actions),
    maxSteps: 100,
    create({ random }) {
      const observation = Float64Array.from({ length: inputs }, () => random.uniform(-1, 1));
      return {
        reset: () => observation,
        step(action) {
          for (const end = busy && performance.now() + busy; end && performance.now() < end;);
          const result = { observation, reward: observation[action % inputs], terminated: false };
          observation[action % inputs] = random.uniform(-1, 1);
          return wait ? setTimeout(wait, result) : result;
        },
      };
    },
  });
