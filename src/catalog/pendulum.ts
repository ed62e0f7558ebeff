import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { type Box, box } from "../spaces/spaces.js";
import { clamp, wrapAngle } from "./numbers.js";
import { drawPendulum } from "./pictures/classics.js";
import { readStart, type StartOptions } from "./settings.js";

const GRAVITY = 10;
const MAX_SPEED = 8;
const MAX_TORQUE = 2;
const SECONDS_PER_STEP = 0.05;

/** A rod of unit mass and length on a weak motor, as in Gymnasium's Pendulum-v1. An angle of 0 is upright. */
export function pendulum(options: StartOptions = {}): EnvDefinition<Box, Box, "alone"> {
  const start = readStart("pendulum", options, ["angle", "angular velocity"]);
  return defineEnv({
    name: "pendulum",
    description: "Swing a pendulum up and hold it there, with a continuous torque",
    observationSpace: box({ low: [-1, -1, -MAX_SPEED], high: [1, 1, MAX_SPEED] }),
    actionSpace: box({ low: [-MAX_TORQUE], high: [MAX_TORQUE] }),
    maxSteps: 200,
    tuned: { ppo: { envs: 8, gamma: 0.97, epochs: 6 } },
    create({ random }) {
      let angle = 0;
      let speed = 0;
      let torque = 0;
      const observe = (): number[] => [Math.cos(angle), Math.sin(angle), speed];
      return {
        reset() {
          [angle, speed] = start ?? [random.uniform(-Math.PI, Math.PI), random.uniform(-1, 1)];
          return observe();
        },
        step(action) {
          torque = clamp(action[0], -MAX_TORQUE, MAX_TORQUE);
          const lean = wrapAngle(angle);
          const cost = lean * lean + 0.1 * speed * speed + 0.001 * torque * torque;
          speed = clamp(
            speed + (1.5 * GRAVITY * Math.sin(angle) + 3 * torque) * SECONDS_PER_STEP,
            -MAX_SPEED,
            MAX_SPEED,
          );
          angle += speed * SECONDS_PER_STEP;
          return { observation: observe(), reward: -cost, terminated: false };
        },
        render: (context) => drawPendulum(context, angle, torque),
      };
    },
  });
}
