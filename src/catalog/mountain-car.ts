// Moore's (1990) car in a valley, which is too weak to climb out without rocking, as in Gymnasium.

import type { Random } from "../base/random.js";
import { defineEnv, type Env, type EnvDefinition } from "../environment/contract.js";
import { type Action, type Box, box, type Discrete, discrete, type Space } from "../spaces/spaces.js";
import { clamp } from "./numbers.js";
import { drawMountainCar } from "./pictures/classics.js";
import { readStart, type StartOptions } from "./settings.js";

const [LEFT_WALL, RIGHT_WALL] = [-1.2, 0.6];
const MAX_SPEED = 0.07;
const GRAVITY = 0.0025;
// Random pushes that change at every step cancel out and never reach the goal, so each action is repeated.
const HELD = { actionRepeat: 5, hidden: [32, 32] };
const LONG_HELD = { actionRepeat: 10, hidden: [32], std: 1, entropyCoefficient: 0 };

/** MountainCar-v0: push left, not at all, or right. Each step costs 1. */
export function mountainCar(options: StartOptions = {}): EnvDefinition<Box, Discrete, "alone"> {
  const start = readStart("mountain-car", options, ["position", "velocity"]);
  return defineEnv({
    name: "mountain-car",
    description: "Rock a weak car out of a valley",
    observationSpace: observationSpace(),
    actionSpace: discrete(3),
    maxSteps: 200,
    tuned: { ppo: { ...HELD, steps: 200_000, lambda: 0.98 }, a2c: HELD, reinforce: HELD },
    create: ({ random }) =>
      createCar<Discrete>(random, start, { goal: 0.5, push: (action) => 0.001 * (action - 1), reward: () => -1 }),
  });
}

/** MountainCarContinuous-v0: the goal gives 100, and force has a small cost, so standing still is a local optimum. */
export function mountainCarContinuous(options: StartOptions = {}): EnvDefinition<Box, Box, "alone"> {
  const start = readStart("mountain-car-continuous", options, ["position", "velocity"]);
  return defineEnv({
    name: "mountain-car-continuous",
    description: "The same with a continuous force, which costs fuel",
    observationSpace: observationSpace(),
    actionSpace: box({ low: [-1], high: [1] }),
    maxSteps: 999,
    tuned: {
      ppo: {
        ...LONG_HELD,
        steps: 2000,
        envs: 2,
        rolloutSteps: 200,
        epochs: 20,
        minibatchSize: 64,
        learningRate: { from: 0.01, to: 0 },
      },
      a2c: { ...LONG_HELD, steps: 200_000 },
      reinforce: { ...LONG_HELD, steps: 200_000 },
    },
    create: ({ random }) =>
      createCar<Box>(random, start, {
        goal: 0.45,
        push: ([force]) => 0.0015 * clamp(force, -1, 1),
        reward: ([force], terminated) => (terminated ? 100 : 0) - 0.1 * force * force,
      }),
  });
}

function observationSpace(): Box {
  return box({ low: [LEFT_WALL, -MAX_SPEED], high: [RIGHT_WALL, MAX_SPEED] });
}

interface Task<A extends Space> {
  goal: number;
  push(action: Action<A>): number;
  reward(action: Action<A>, terminated: boolean): number;
}

function createCar<A extends Space>(random: Random, start: number[] | undefined, task: Task<A>): Env<Box, A> {
  let [position, speed] = [0, 0];
  return {
    reset() {
      [position, speed] = start ?? [random.uniform(-0.6, -0.4), 0];
      return [position, speed];
    },
    render: (context) => drawMountainCar(context, position, task.goal),
    step(action) {
      speed = clamp(speed + (task.push(action) - GRAVITY * Math.cos(3 * position)), -MAX_SPEED, MAX_SPEED);
      position = clamp(position + speed, LEFT_WALL, RIGHT_WALL);
      if (position === LEFT_WALL && speed < 0) speed = 0;
      const terminated = position >= task.goal && speed >= 0;
      return { observation: [position, speed], reward: task.reward(action, terminated), terminated };
    },
  };
}
