import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { type Box, box, type Discrete, discrete } from "../spaces/spaces.js";
import { drawCartpole } from "./pictures/classics.js";
import { readStart, type StartOptions } from "./settings.js";

const GRAVITY = 9.8;
const POLE_MASS = 0.1;
const TOTAL_MASS = 1.1;
const HALF_LENGTH = 0.5;
const FORCE = 10;
const SECONDS_PER_STEP = 0.02;
const TRACK_LIMIT = 2.4;
const ANGLE_LIMIT = (12 * 2 * Math.PI) / 360;

/** The cart and pole of Barto, Sutton and Anderson (1983), as in Gymnasium's CartPole-v1. A return of 475 solves it. */
export function cartpole(options: StartOptions = {}): EnvDefinition<Box, Discrete, "alone"> {
  const start = readStart("cartpole", options, ["position", "velocity", "angle", "angular velocity"]);
  const high = [2 * TRACK_LIMIT, Infinity, 2 * ANGLE_LIMIT, Infinity];
  return defineEnv({
    name: "cartpole",
    description: "Balance a pole by pushing its cart left or right",
    observationSpace: box({ low: high.map((bound) => -bound), high }),
    actionSpace: discrete(2),
    maxSteps: 500,
    tuned: {
      ppo: { hidden: [16], envs: 4, epochs: 2, gamma: 0.995, lambda: 0.98, learningRate: { from: 0.01, to: 0 } },
      a2c: { hidden: [16], rolloutSteps: 16, lambda: 0.95, learningRate: { from: 0.01, to: 0 } },
    },
    create({ random }) {
      const state = new Float64Array(4);
      return {
        reset() {
          for (let index = 0; index < 4; index++) state[index] = start?.[index] ?? random.uniform(-0.05, 0.05);
          return state;
        },
        step(action) {
          const sin = Math.sin(state[2]);
          const cos = Math.cos(state[2]);
          const push =
            ((action === 1 ? FORCE : -FORCE) + POLE_MASS * HALF_LENGTH * state[3] * state[3] * sin) / TOTAL_MASS;
          const spin = (GRAVITY * sin - cos * push) / (HALF_LENGTH * (4 / 3 - (POLE_MASS * cos * cos) / TOTAL_MASS));
          state[0] += SECONDS_PER_STEP * state[1];
          state[1] += SECONDS_PER_STEP * (push - (POLE_MASS * HALF_LENGTH * spin * cos) / TOTAL_MASS);
          state[2] += SECONDS_PER_STEP * state[3];
          state[3] += SECONDS_PER_STEP * spin;
          const terminated = Math.abs(state[0]) > TRACK_LIMIT || Math.abs(state[2]) > ANGLE_LIMIT;
          return { observation: state, reward: 1, terminated };
        },
        render: (context) => drawCartpole(context, state[0], state[2], TRACK_LIMIT),
      };
    },
  });
}
