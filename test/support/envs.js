// Tiny environments with known answers.
import { box, defineEnv, discrete } from "policygrad";

export const numbers = (count) => box({ low: -Infinity, high: Infinity, shape: [count] });

/** Starts at [0], adds 1 and pays 1 each step, and is truncated on reaching [3]. `change` may alter each result. */
export function counter({ change = (result) => result, ...fields } = {}) {
  let copies = 0;
  return defineEnv({
    name: "counter",
    observationSpace: numbers(1),
    actionSpace: discrete(2),
    maxSteps: 3,
    create() {
      const copy = copies++;
      let [count, step] = [0, 0];
      return {
        reset() {
          count = 0;
          return [0];
        },
        step: (action) =>
          change({ observation: [++count], reward: 1, terminated: false }, { copy, step: ++step, count, action }),
      };
    },
    ...fields,
  });
}

/** Steer a drifting point to a random target. It uses only arithmetic, in units of your choice. */
export function drift({ length = 1, origin = 0, pay = 1, continuous = false } = {}) {
  return defineEnv({
    name: "drift",
    observationSpace: numbers(2),
    actionSpace: continuous ? box({ low: [-length], high: [length] }) : discrete(3),
    maxSteps: 20,
    create({ random }) {
      let [position, target] = [0, 0];
      const observe = () => [origin + length * position, origin + length * target];
      return {
        reset() {
          [position, target] = [0, random.uniform(-4, 4)];
          return observe();
        },
        step(action) {
          position += 0.5 * (continuous ? action[0] / length : action - 1) + 0.1 * random.normal();
          const miss = Math.abs(position - target);
          return { observation: observe(), reward: -pay * miss, terminated: miss > 6 };
        },
      };
    },
  });
}

/** The same environment, with some of its methods replaced. `replace` gets each copy. */
export function wrap(env, replace) {
  return {
    ...env,
    create(context) {
      const inner = env.create(context);
      return { ...inner, ...replace(inner, context) };
    },
  };
}
