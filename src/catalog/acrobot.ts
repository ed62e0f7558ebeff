import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { type Box, box, type Discrete, discrete } from "../spaces/spaces.js";
import { clamp, wrapAngle } from "./numbers.js";
import { drawAcrobot } from "./pictures/classics.js";
import { readStart, type StartOptions } from "./settings.js";

const GRAVITY = 9.8;
const SECONDS_PER_STEP = 0.2;
const MAX_SPEEDS = [4 * Math.PI, 9 * Math.PI];

/** The angle of each link (the second relative to the first), then their speeds. Both angles are 0 when hanging. */
type State = readonly number[];

/** Sutton's (1996) two links with a motor at the elbow, as in Gymnasium's Acrobot-v1. The torques are −1, 0 and 1. */
export function acrobot(options: StartOptions = {}): EnvDefinition<Box, Discrete, "alone"> {
  const start = readStart("acrobot", options, ["angle 1", "angle 2", "angular velocity 1", "angular velocity 2"]);
  const high = [1, 1, 1, 1, ...MAX_SPEEDS];
  return defineEnv({
    name: "acrobot",
    description: "Swing the tip of a double pendulum above the bar",
    observationSpace: box({ low: high.map((bound) => -bound), high }),
    actionSpace: discrete(3),
    maxSteps: 500,
    tuned: { ppo: { hidden: [32, 32], steps: 1_000_000 } },
    create({ random }) {
      let state: State = [];
      const observe = (): number[] => [
        Math.cos(state[0]),
        Math.sin(state[0]),
        Math.cos(state[1]),
        Math.sin(state[1]),
        state[2],
        state[3],
      ];
      return {
        reset() {
          state = start ?? Array.from({ length: 4 }, () => random.uniform(-0.1, 0.1));
          return observe();
        },
        step(action) {
          const [first, second, firstSpeed, secondSpeed] = rungeKutta(state, action - 1);
          state = [
            wrapAngle(first),
            wrapAngle(second),
            clamp(firstSpeed, -MAX_SPEEDS[0], MAX_SPEEDS[0]),
            clamp(secondSpeed, -MAX_SPEEDS[1], MAX_SPEEDS[1]),
          ];
          const terminated = -Math.cos(first) - Math.cos(first + second) > 1;
          return { observation: observe(), reward: terminated ? 0 : -1, terminated };
        },
        render: (context) => drawAcrobot(context, state[0], state[1]),
      };
    },
  });
}

function rungeKutta(state: State, torque: number): State {
  const slopeAfter = (seconds: number, slope: State): State =>
    rates(
      state.map((value, index) => value + seconds * slope[index]),
      torque,
    );
  const first = rates(state, torque);
  const second = slopeAfter(SECONDS_PER_STEP / 2, first);
  const third = slopeAfter(SECONDS_PER_STEP / 2, second);
  const fourth = slopeAfter(SECONDS_PER_STEP, third);
  return state.map(
    (value, index) =>
      value + (SECONDS_PER_STEP / 6) * (first[index] + 2 * second[index] + 2 * third[index] + fourth[index]),
  );
}

/** The equations of motion, for links of unit mass, length and moment of inertia, with their centres halfway. */
function rates(state: State, torque: number): State {
  const [first, second, firstSpeed, secondSpeed] = [state[0], state[1], state[2], state[3]];
  const [cos, sin] = [Math.cos(second), Math.sin(second)];
  const inertia = 3.5 + cos;
  const coupling = 1.25 + cos / 2;
  const secondPull = (GRAVITY / 2) * Math.sin(first + second);
  const firstPull = 1.5 * GRAVITY * Math.sin(first) + secondPull - (secondSpeed / 2 + firstSpeed) * secondSpeed * sin;
  const secondTurn =
    (torque + (coupling / inertia) * firstPull - (firstSpeed * firstSpeed * sin) / 2 - secondPull) /
    (1.25 - (coupling * coupling) / inertia);
  return [firstSpeed, secondSpeed, -(coupling * secondTurn + firstPull) / inertia, secondTurn];
}
