// The built-ins that mirror Gymnasium, against its own transitions.
import { acrobot, cartpole, mountainCar, mountainCarContinuous, pendulum } from "policygrad/envs";
import { describe, expect, test } from "vitest";
import { expectClose, reference } from "../../test/support/numbers.js";
import { RandomStream } from "../base/random.js";

const { random } = new RandomStream(1);

describe.each([
  ["CartPole-v1", cartpole, (state) => state],
  ["Pendulum-v1", pendulum, ([cos, sin, speed]) => [Math.atan2(sin, cos), speed]],
  [
    "Acrobot-v1",
    acrobot,
    ([cos1, sin1, cos2, sin2, ...speeds]) => [Math.atan2(sin1, cos1), Math.atan2(sin2, cos2), ...speeds],
  ],
  ["MountainCar-v0", mountainCar, (state) => state],
  ["MountainCarContinuous-v0", mountainCarContinuous, (state) => state],
])("%s", (id, make, stateOf) => {
  const { transitions, timeLimit, observationSpace, actionSpace, startState } = reference(`gymnasium-${id}`);

  test("has the same spaces and time limit", () => {
    const env = make();
    const bounds = ({ n, low = [], high = [] }) => [
      n,
      ...[...low, ...high].map((bound) => (Number.isFinite(bound) ? Math.fround(bound) : null)),
    ];
    expect(bounds(env.observationSpace)).toEqual(bounds(observationSpace));
    expect(bounds(env.actionSpace)).toEqual(bounds(actionSpace));
    expect(env.maxSteps).toBe(timeLimit);
  });

  test("makes the same transitions", () => {
    for (const { state, action, ...expected } of transitions) {
      const env = make({ start: state }).create({ random });
      env.reset();
      const { observation, reward, terminated } = env.step(action);
      expectClose(observation, expected.observation, 2e-6);
      expectClose(reward, expected.reward, 1e-9);
      expect(terminated).toBe(expected.terminated);
    }
  });

  test("starts over the same range", () => {
    const env = make().create({ random });
    const starts = Array.from({ length: 2000 }, () => [...stateOf(env.reset())]);
    startState.low.forEach((low, index) => {
      const values = starts.map((state) => state[index]);
      const high = startState.high[index];
      expectClose([Math.min(...values), Math.max(...values)], [low, high], (high - low) / 100);
    });
  });
});
