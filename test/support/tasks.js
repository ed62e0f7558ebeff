// Small tasks in awkward units, on which the defaults are chosen. None has tuned options. `rule` is a good
// policy written out, and a score is a return on the scale from random play (0) to that rule (1).
import { box, defineEnv, discrete, evaluate, train } from "policygrad";
import { cartpole, pendulum } from "policygrad/envs";
import { numbers } from "./envs.js";

export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** A task from a start state, a step that changes the state and returns [reward, terminated], and a view of it. */
export function task({ start, step, observe, rule, ...definition }) {
  const env = defineEnv({
    ...definition,
    create({ random }) {
      let state;
      return {
        reset() {
          state = start(random);
          return observe(state);
        },
        step(action) {
          const [reward, terminated = false] = step(state, action, random);
          return { observation: observe(state), reward, terminated };
        },
      };
    },
  });
  return { env, rule };
}

/**
 * Trains a task on each seed, and scores each policy. A task may have `prepare(options)`, which gives more of what
 * `train` takes for one run, and `episodes`, the size of its evaluation.
 */
export async function scoresOf({ env, rule, prepare, episodes = env.maxSteps ? 200 : 5000 }, seeds, options = {}) {
  const play = async (policy) => (await evaluate({ policy, env, episodes })).meanReturn;
  const [chance, good] = [await play("random"), await play(rule)];
  const scores = [];
  for (const seed of seeds) {
    const { policy } = await train({ env, ...options, seed, ...(await prepare?.({ ...options, seed })) });
    scores.push(((await play(policy)) - chance) / (good - chance));
  }
  return scores;
}

export const tasks = [
  task({
    name: "reach",
    observationSpace: numbers(2),
    actionSpace: discrete(3),
    maxSteps: 50,
    start: (random) => ({ position: 0, target: Math.round(random() * 16 - 8) }),
    step(state, action) {
      state.position = clamp(state.position + action - 1, -10, 10);
      return state.position === state.target ? [1, true] : [-0.01];
    },
    observe: ({ position, target }) => [position, target],
    rule: ([position, target]) => 1 + Math.sign(target - position),
  }),
  // Observations near 1e3, actions near 1e3 and rewards near 1e4.
  task({
    name: "furnace",
    observationSpace: numbers(2),
    actionSpace: box({ low: [0], high: [5000] }),
    maxSteps: 80,
    start: (random) => ({ kelvin: random.uniform(950, 1050), wanted: random.uniform(980, 1020) }),
    step(state, [watts], random) {
      state.kelvin += 0.002 * watts - 0.004 * state.kelvin + 0.2 * random.normal();
      return [-1000 * Math.abs(state.kelvin - state.wanted)];
    },
    observe: ({ kelvin, wanted }) => [kelvin, wanted],
    rule: ([kelvin, wanted]) => [clamp((wanted - 0.996 * kelvin) / 0.002, 0, 5000)],
  }),
  // Observations near 1e-3 and rewards near 1e-5, with momentum.
  task({
    name: "tweezers",
    observationSpace: numbers(4),
    actionSpace: box({ low: -1e-4, high: 1e-4, shape: [2] }),
    maxSteps: 60,
    start: (random) => [random.uniform(-2e-3, 2e-3), random.uniform(-2e-3, 2e-3), 0, 0],
    step(state, force) {
      for (const axis of [0, 1]) {
        state[2 + axis] = 0.97 * state[2 + axis] + 0.5 * force[axis];
        state[axis] += state[2 + axis];
      }
      return [-1e-2 * Math.hypot(state[0], state[1])];
    },
    observe: (state) => state,
    rule: (state) => [0, 1].map((axis) => clamp(-0.5 * state[axis] - 2 * state[2 + axis], -1e-4, 1e-4)),
  }),
  // One tiny reward, in the far corner of a grid whose cells are just numbers.
  task({
    name: "corner",
    observationSpace: discrete(81),
    actionSpace: discrete(4),
    maxSteps: 50,
    start: () => ({ x: 0, y: 0 }),
    step(state, action) {
      state.x = clamp(state.x + [1, -1, 0, 0][action], 0, 8);
      state.y = clamp(state.y + [0, 0, 1, -1][action], 0, 8);
      return state.x === 8 && state.y === 8 ? [1e-5, true] : [0];
    },
    observe: ({ x, y }) => 9 * y + x,
    rule: (cell) => (cell % 9 < 8 ? 0 : 2),
  }),
  // A sparse reward behind a feature that varies only late.
  task({
    name: "key-door",
    observationSpace: numbers(2),
    actionSpace: discrete(2),
    maxSteps: 60,
    start: () => ({ x: 0, key: 0 }),
    step(state, action) {
      state.x = clamp(state.x + 2 * action - 1, -7, 5);
      if (state.x === -7) state.key = 1;
      return state.x === 5 && state.key ? [1e4, true] : [0];
    },
    observe: ({ x, key }) => [x, 1000 * key],
    rule: ([, key]) => (key ? 1 : 0),
  }),
  // One-step episodes with noisy pay.
  task({
    name: "sorter",
    observationSpace: numbers(3),
    actionSpace: discrete(8),
    start: (random) => [random.uniform(-1, 1), random.uniform(-1, 1), random.normal()],
    step: ([x, y], action, random) => [Number(action === octant(x, y)) + 0.5 * random.normal(), true],
    observe: ([x, y, noise]) => [1000 + x, 1e-3 * y, noise],
    rule: ([x, y]) => octant(x - 1000, 1e3 * y),
  }),
  // One-step episodes with a continuous action.
  task({
    name: "cannon",
    observationSpace: numbers(2),
    actionSpace: box({ low: [10], high: [120] }),
    start: (random) => [random.uniform(100, 1000), random.uniform(-5, 5)],
    step: ([range, wind], [speed]) => [-Math.abs((speed + wind) ** 2 / 9.8 - range), true],
    observe: (state) => state,
    rule: ([range, wind]) => [Math.sqrt(9.8 * range) - wind],
  }),
  // A small signal on a large wage, in a task that only the time limit ends.
  task({
    name: "salary",
    observationSpace: numbers(2),
    actionSpace: discrete(3),
    maxSteps: 100,
    start: (random) => ({ x: random.uniform(-5, 5) }),
    step(state, action, random) {
      state.x = clamp(state.x + 0.5 * (action - 1) + 0.2 * random.normal(), -10, 10);
      return [1e4 - Math.abs(state.x - 2)];
    },
    observe: ({ x }) => [x, 1800],
    rule: ([x]) => 1 + clamp(Math.round(2 * (2 - x)), -1, 1),
  }),
  // Pixels.
  task({
    name: "catch",
    observationSpace: box({ low: 0, high: 255, shape: [10, 7] }),
    actionSpace: discrete(3),
    start: (random) => ({ ball: random.int(7), row: 0, paddle: 3 }),
    step(state, action) {
      state.paddle = clamp(state.paddle + action - 1, 0, 6);
      return ++state.row === 9 ? [state.ball === state.paddle ? 1 : -1, true] : [0];
    },
    observe({ ball, row, paddle }) {
      const pixels = new Uint8Array(70);
      pixels[7 * row + ball] = pixels[63 + paddle] = 255;
      return pixels;
    },
    rule: (pixels) => 1 + Math.sign((pixels.indexOf(255) % 7) - (pixels.lastIndexOf(255) % 7)),
  }),
  // Cents, random demand, and orders that arrive late.
  task({
    name: "shop",
    observationSpace: numbers(2),
    actionSpace: discrete(12),
    maxSteps: 60,
    start: (random) => ({ stock: random.int(20), coming: 0 }),
    step(state, order, random) {
      const sold = Math.min(state.stock, random.int(11));
      state.stock += state.coming - sold;
      state.coming = order;
      return [2000 * sold - 900 * order - 150 * state.stock];
    },
    observe: ({ stock, coming }) => [stock, coming],
    rule: ([stock, coming]) => clamp(18 - stock - coming, 0, 11),
  }),
  // Crashing early is a trap: it saves fuel, and a soft landing is rare at first.
  task({
    name: "landing",
    observationSpace: numbers(2),
    actionSpace: discrete(2),
    maxSteps: 300,
    start: (random) => ({ height: random.uniform(80, 120), speed: 0 }),
    step(state, burn) {
      state.speed += 0.2 * (burn ? 10 : -9.8);
      state.height += 0.2 * state.speed;
      if (state.height > 200) return [-100, true];
      if (state.height > 0) return [-0.1 * burn];
      return [state.speed > -4 ? 100 : 2 * state.speed, true];
    },
    observe: ({ height, speed }) => [height, speed],
    rule: ([height, speed]) => Number(speed < -1 - 0.5 * height),
  }),
  // A cliff beside the short way, with a cost on every step.
  task({
    name: "cliff",
    observationSpace: discrete(32),
    actionSpace: discrete(4),
    maxSteps: 100,
    start: () => ({ x: 0, y: 0 }),
    step(state, action) {
      state.x = clamp(state.x + [1, -1, 0, 0][action], 0, 7);
      state.y = clamp(state.y + [0, 0, 1, -1][action], 0, 3);
      if (state.y > 0 || state.x === 0) return [-1];
      if (state.x === 7) return [-1, true];
      state.x = 0;
      return [-20];
    },
    observe: ({ x, y }) => 8 * y + x,
    rule: (cell) => (cell === 0 ? 2 : cell % 8 < 7 ? 0 : 3),
  }),
  // Jumping all the time is a trap, and the way out of it is not monotonic in the distance.
  task({
    name: "hurdles",
    observationSpace: numbers(2),
    actionSpace: discrete(2),
    maxSteps: 200,
    start: (random) => ({ airborne: 0, gap: random.uniform(10, 25) }),
    step(state, jump, random) {
      state.airborne = state.airborne > 0 ? state.airborne - 1 : 6 * jump;
      state.gap = state.gap < -1 ? random.uniform(10, 25) : state.gap - 1;
      return [1, Math.abs(state.gap) < 1 && state.airborne < 2];
    },
    observe: ({ airborne, gap }) => [airborne, gap],
    rule: ([, gap]) => Number(gap > 1 && gap < 3.5),
  }),
  // Flap through the gaps in a row of walls.
  task({
    name: "flap",
    observationSpace: numbers(4),
    actionSpace: discrete(2),
    maxSteps: 300,
    start: (random) => ({ height: 200, climb: 0, wall: 30, gap: random.uniform(120, 280) }),
    step(state, flap, random) {
      state.climb = flap ? 9 : state.climb - 1.5;
      state.height += state.climb;
      if (--state.wall < 0) [state.wall, state.gap] = [30, random.uniform(120, 280)];
      const crashed =
        state.height < 0 || state.height > 400 || (state.wall < 4 && Math.abs(state.height - state.gap) > 40);
      return [Number(state.wall === 0 && !crashed), crashed];
    },
    observe: ({ height, climb, wall, gap }) => [height, climb, wall, gap],
    rule: ([height, climb, , gap]) => Number(height + climb < gap - 18),
  }),
  {
    env: { ...cartpole(), tuned: {} },
    rule: ([x, speed, angle, spin]) => Number(0.05 * x + 0.2 * speed + 3 * angle + spin > 0),
  },
  {
    env: { ...pendulum(), tuned: {} },
    // Pump energy until it is near the top, then balance.
    rule: ([cos, sin, speed]) => [
      clamp(cos > 0.85 ? -10 * sin - 2 * speed : (speed || 1) * (15 - 15 * cos - speed ** 2 / 2), -2, 2),
    ],
  },
];

function octant(x, y) {
  return Math.floor((4 * Math.atan2(y, x)) / Math.PI + 4) % 8;
}
