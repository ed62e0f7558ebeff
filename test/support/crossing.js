// One environment for each mix of spaces, masks and seats. It throws on any action that its mask forbids.
import {
  actionFeatures,
  box,
  defineEnv,
  dict,
  discrete,
  entities,
  grid,
  image,
  multiBinary,
  multiDiscrete,
  pointer,
} from "policygrad";
import { sampleOf } from "./scenes.js";

const three = (draw) => [draw(), draw(), draw()];

const drawn = (space) => [space, (random) => sampleOf(space, random)];

const OBSERVATIONS = {
  box: [box({ low: -9, high: 9, shape: [3] }), (random) => three(random.normal)],
  discrete: [discrete(4, { start: 1 }), (random) => 1 + random.int(4)],
  multiBinary: [multiBinary(3), (random) => three(() => random.int(2))],
  dict: [
    dict({ at: box({ low: [0], high: [1] }), gears: multiDiscrete([2, 3]) }),
    (random) => ({ at: [random()], gears: [random.int(2), random.int(3)] }),
  ],
  features: [actionFeatures({ actions: 3, features: 1 }), (random) => [0, 1, 2].map((row) => row + random())],
  // A pointer can tell its three cells or items apart by what they hold.
  grid: [grid({ width: 3, height: 1, categories: 6 }), (random) => [0, 2, 4].map((kind) => kind + random.int(2))],
  entities: [entities({ max: 4, features: 2 }), (random) => [0, 1, 2].map((kind) => [kind, random()])],
  image: drawn(dict({ screen: image({ width: 9, height: 2, channels: 3 }), gear: discrete(2) })),
};

/** The space, a mask that forbids choice `not` of a part with three, and that part of an action. */
const ACTIONS = {
  discrete: [discrete(3), (not) => [0, 1, 2].map((choice) => choice !== not), (action) => action],
  pointer: [pointer(), (not) => [0, 1, 2].map((choice) => choice !== not), (action) => action],
  box: [box({ low: [0, -1], high: [2, 1] }), () => [], (action) => action[0]],
  multiDiscrete: [
    multiDiscrete([3, 2]),
    (not) => [0, 1, 2, 3, 4].map((choice) => choice !== not),
    (action) => action[0],
  ],
  dict: [
    dict({ aim: box({ low: [0], high: [1] }), pick: discrete(3) }),
    (not) => ({ pick: [0, 1, 2].map((choice) => choice !== not) }),
    (action) => action.pick,
  ],
};

export default ({ observation, action, masks, seats }) => {
  const [observationSpace, see] = OBSERVATIONS[observation];
  const [actionSpace, maskOf, choiceOf] = ACTIONS[action];
  return defineEnv({
    name: "crossing",
    observationSpace,
    actionSpace,
    ...(seats !== "alone" && { [seats]: 3, competitive: true }),
    maxSteps: 12,
    create({ random }) {
      let [forbidden, player] = [0, 0];
      const observe = () => {
        [forbidden, player] = [random.int(3), random.int(3)];
        return seats === "agents" ? three(() => (random() < 0.8 ? see(random) : null)) : see(random);
      };
      const pay = (chosen) => {
        if (chosen === null) return null;
        if (masks && choiceOf(chosen) === forbidden) throw new Error("An illegal action");
        return choiceOf(chosen) - 1;
      };
      return {
        reset: observe,
        step(chosen) {
          const own = seats === "agents" ? chosen.map(pay) : pay(chosen);
          const reward = seats === "players" ? [0, 1, 2].map((seat) => (seat === player ? own : -own / 2)) : own;
          return { reward, observation: observe(), terminated: random() < 0.1 };
        },
        currentPlayer: seats === "players" ? () => player : undefined,
        actionMask: masks ? () => (seats === "agents" ? three(() => maskOf(forbidden)) : maskOf(forbidden)) : undefined,
      };
    },
  });
};
