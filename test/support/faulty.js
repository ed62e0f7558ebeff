// An environment for workers to load. At step 5, the second copy on each thread does what `fault` says.
import { box, defineEnv, dict, discrete } from "policygrad";

const FAULTS = {
  throw() {
    throw new Error("boom");
  },
  exit: () => process.exit(7),
  loop() {
    for (;;);
  },
  hang: () => new Promise(() => {}),
  stray: () => new Promise(() => setTimeout(FAULTS.throw)),
};

let copies = 0;

export default ({ fault }) =>
  defineEnv({
    name: "faulty",
    observationSpace: dict({ at: box({ low: -Infinity, high: Infinity, shape: [1] }), step: discrete(21) }),
    actionSpace: dict({ push: box({ low: [-1], high: [1] }), gear: discrete(3, { start: 1 }) }),
    maxSteps: 20,
    create({ random }) {
      const isFaulty = fault && ++copies === 2;
      let [at, step] = [0, 0];
      return {
        reset() {
          [at, step] = [random.normal(), 0];
          return { at: [at], step };
        },
        step({ push, gear }) {
          if (++step === 5 && isFaulty) return FAULTS[fault]();
          at += 0.1 * gear * push[0];
          return {
            observation: { at: [at], step },
            reward: -Math.abs(at),
            terminated: step > 5 && Math.abs(at) > 2.5,
            metrics: { at },
          };
        },
        actionMask: () => ({ gear: [true, step % 2 === 0, at > 0] }),
      };
    },
  });
