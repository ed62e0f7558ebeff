// Tiny environments with known answers.
import { actionFeatures, box, defineEnv, dict, discrete, multiBinary, multiDiscrete } from "policygrad";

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

/** Real and discrete parts in both the observation and the action, with a mask. */
export const mixed = defineEnv({
  name: "mixed",
  observationSpace: dict({ place: numbers(3), kind: discrete(5), lamps: multiBinary(2) }),
  actionSpace: dict({ push: box({ low: -2, high: 2, shape: [2] }), pick: multiDiscrete([3, 2]) }),
  maxSteps: 12,
  create({ random }) {
    let seen = {};
    const observe = () => {
      seen = { place: [random(), 10 * random(), random.normal()], kind: random.int(5), lamps: [random.int(2), 1] };
      return seen;
    };
    return {
      reset: observe,
      actionMask: () => ({ pick: [true, seen.kind > 1, true, true, true] }),
      step({ push, pick }) {
        const reward = Number(pick[0] === seen.kind % 3) - Math.abs(push[0] - seen.place[0]);
        return { observation: observe(), reward, terminated: random() < 0.1 };
      },
    };
  },
});

/** Each of three offers has two features, and pays the first. */
export const offers = defineEnv({
  name: "offers",
  observationSpace: dict({ offers: actionFeatures({ actions: 3, features: 2 }), time: numbers(1), day: discrete(2) }),
  actionSpace: discrete(3),
  maxSteps: 5,
  create({ random }) {
    let seen = {};
    const observe = () => {
      seen = { offers: Array.from({ length: 6 }, random), time: [random()], day: random.int(2) };
      return seen;
    };
    return {
      reset: observe,
      step: (action) => ({ reward: seen.offers[2 * action], observation: observe(), terminated: false }),
    };
  },
});
