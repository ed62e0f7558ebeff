import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { flag } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { type Box, box, type Discrete, discrete } from "../spaces/spaces.js";
import { clamp } from "./numbers.js";
import { drawDriving } from "./pictures/driving.js";
import { type Pose, ROAD_LENGTH, Road, SENSOR_RANGE } from "./road.js";

/** A step is a tenth of a second: the car goes at 15 m/s, and turns at up to 1 radian a second. */
const METRES_PER_STEP = 1.5;
const RADIANS_PER_STEP = 0.1;
const CAR_RADIUS = 0.9;
/** The sensors, from left to right. They are densest straight ahead, so that no obstacle fits between two rays. */
const SENSORS = [80, 55, 35, 22, 14, 8, 4, 0, -4, -8, -14, -22, -35, -55, -80].map((degrees) => ({
  cos: Math.cos((degrees * Math.PI) / 180),
  sin: Math.sin((degrees * Math.PI) / 180),
}));
/** Left, right and straight on. */
const STEERING = [-1, 1, 0];
const NETWORK = { hidden: [32, 32], activation: "relu" } as const;

/**
 * A car with range sensors, on a winding road that is new in each episode. The return is the percentage of the road
 * that it covers, so 100 is the finish. With `continuous`, the action is a steering angle from −1 (left) to 1.
 */
export function driving(options?: { continuous?: false }): EnvDefinition<Box, Discrete, "alone">;
export function driving(options: { continuous: true }): EnvDefinition<Box, Box, "alone">;
export function driving(options: { continuous?: boolean } = {}): EnvDefinition<Box, Box | Discrete, "alone"> {
  const { continuous } = parseSettings("driving option", options, { continuous: [flag, false] });
  return defineEnv({
    name: "driving",
    description: "Steer along a winding road and round its obstacles, by range sensors",
    observationSpace: box({ low: 0, high: SENSOR_RANGE, shape: [SENSORS.length] }),
    actionSpace: continuous ? box({ low: [-1], high: [1] }) : discrete(STEERING.length),
    maxSteps: 500,
    tuned: {
      ppo: {
        ...NETWORK,
        steps: 3e6,
        envs: 32,
        rolloutSteps: 256,
        epochs: 3,
        minibatchSize: 512,
        gamma: 0.995,
        lambda: 0.9,
        learningRate: { from: 3e-3, to: 0 },
        entropyCoefficient: 0,
        ...(continuous && {
          hidden: [64, 64],
          gamma: 0.98,
          lambda: 0.85,
          std: 0.4,
          learningRate: { from: 2e-3, to: 0 },
        }),
      },
      a2c: { ...NETWORK, steps: 4e6, lambda: 0.9 },
      reinforce: { ...NETWORK, steps: 4e6, episodesPerUpdate: 4, gamma: 0.97 },
    },
    create({ random }) {
      const ranges = new Float64Array(SENSORS.length);
      let road: Road;
      let car: Pose;
      let distance = 0;
      const sense = (): Float64Array => {
        const [cos, sin] = [Math.cos(car.heading), Math.sin(car.heading)];
        for (let index = 0; index < SENSORS.length; index++) {
          const sensor = SENSORS[index];
          ranges[index] = road.range(
            car,
            distance,
            cos * sensor.cos - sin * sensor.sin,
            sin * sensor.cos + cos * sensor.sin,
          );
        }
        return ranges;
      };
      return {
        reset() {
          road = new Road(random);
          car = { x: 0, y: random.uniform(-2, 2), heading: 0 };
          distance = 0;
          return sense();
        },
        step(action) {
          car.heading -= RADIANS_PER_STEP * (typeof action === "number" ? STEERING[action] : clamp(action[0], -1, 1));
          car.x += METRES_PER_STEP * Math.cos(car.heading);
          car.y += METRES_PER_STEP * Math.sin(car.heading);
          const before = distance;
          distance = Math.min(road.distanceOf(car, before), ROAD_LENGTH);
          const finished = distance === ROAD_LENGTH;
          const terminated = finished || road.collides(car, distance, CAR_RADIUS);
          const metrics = terminated ? { finished: Number(finished) } : undefined;
          return { observation: sense(), reward: (100 * (distance - before)) / ROAD_LENGTH, terminated, metrics };
        },
        render(context) {
          const rays = SENSORS.map(({ cos, sin }, index) => [ranges[index] * cos, ranges[index] * sin] as const);
          drawDriving(context, road, car, distance, rays);
        },
      };
    },
  });
}
