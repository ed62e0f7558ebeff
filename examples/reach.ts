// A first environment: walk along a line to a target. Train it with `policygrad train examples/reach.ts`.
import { box, defineEnv, discrete } from "policygrad";

export default defineEnv({
  name: "reach",
  observationSpace: box({ low: [-10, -10], high: [10, 10] }),
  actionSpace: discrete(3),
  maxSteps: 50,
  create({ random }) {
    let position = 0;
    let target = 0;
    return {
      reset() {
        position = 0;
        target = random.int(17) - 8;
        return [position, target];
      },
      step(action) {
        position = Math.max(-10, Math.min(10, position + action - 1));
        const arrived = position === target;
        return { observation: [position, target], reward: arrived ? 1 : -0.01, terminated: arrived };
      },
    };
  },
});
