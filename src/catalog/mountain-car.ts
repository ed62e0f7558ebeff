// Moore's (1990) car in a valley, which is too weak to climb out without rocking, as in Gymnasium.

import type { Random } from "../base/random.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { type Box, box, type Discrete, discrete } from "../spaces/spaces.js";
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
    create({ random }) {
      const { drive, ...car } = createCar(random, start, 0.5);
      return {
        ...car,
        step(action) {
          const { observation, terminated } = drive(0.001 * (action - 1));
          return { observation, reward: -1, terminated };
        },
      };
    },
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
    create({ random }) {
      const { drive, ...car } = createCar(random, start, 0.45);
      return {
        ...car,
        step([force]) {
          const { observation, terminated } = drive(0.0015 * clamp(force, -1, 1));
          return { observation, reward: (terminated ? 100 : 0) - 0.1 * force * force, terminated };
        },
      };
    },
  });
}

function observationSpace(): Box {
  return box({ low: [LEFT_WALL, -MAX_SPEED], high: [RIGHT_WALL, MAX_SPEED] });
}

interface Car {
  reset(): number[];
  render(context: CanvasRenderingContext2D): void;
  drive(push: number): { observation: number[]; terminated: boolean };
}

function createCar(random: Random, start: number[] | undefined, goal: number): Car {
  let [position, speed] = [0, 0];
  return {
    reset() {
      [position, speed] = start ?? [random.uniform(-0.6, -0.4), 0];
      return [position, speed];
    },
    render: (context) => drawMountainCar(context, position, goal),
    drive(push) {
      speed = clamp(speed + (push - GRAVITY * Math.cos(3 * position)), -MAX_SPEED, MAX_SPEED);
      position = clamp(position + speed, LEFT_WALL, RIGHT_WALL);
      if (position === LEFT_WALL && speed < 0) speed = 0;
      return { observation: [position, speed], terminated: position >= goal && speed >= 0 };
    },
  };
}
