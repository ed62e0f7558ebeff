// Games as a user might write them, each with a written rule. No option is tuned to them. `bench/games.js` trains them.
// The encoder of lists was changed until it learned `forager`; the other games have had no say in the learner.
import { box, defineEnv, dict, discrete, entities, grid, image, pointer } from "policygrad";

const HIDDEN = 9;
const CELLS = [...Array(64).keys()];
const AROUND = CELLS.map((cell) =>
  CELLS.filter(
    (other) => other !== cell && Math.abs((other % 8) - (cell % 8)) < 2 && Math.abs((other >> 3) - (cell >> 3)) < 2,
  ),
);

/** Ten mines on 8 × 8 cells. The first click is safe. It pays 1 for a win, and a little for each safe click. */
const minesweeper = {
  env: defineEnv({
    name: "minesweeper",
    observationSpace: grid({ width: 8, height: 8, categories: 10 }),
    actionSpace: pointer(),
    create({ random }) {
      const [shown, mines] = [new Uint8Array(64), new Set()];
      const open = (cell) => {
        if (shown[cell] !== HIDDEN) return;
        shown[cell] = AROUND[cell].filter((other) => mines.has(other)).length;
        if (shown[cell] === 0) AROUND[cell].forEach(open);
      };
      return {
        reset() {
          mines.clear();
          return shown.fill(HIDDEN);
        },
        actionMask: () => shown.map((cell) => cell === HIDDEN),
        step(cell) {
          while (mines.size < 10) mines.add((cell + 1 + random.int(63)) % 64);
          if (mines.has(cell)) return { observation: shown, reward: 0, terminated: true };
          open(cell);
          const won = shown.filter((one) => one === HIDDEN).length === 10;
          return { observation: shown, reward: won ? 1 : 0.02, terminated: won };
        },
      };
    },
  }),
  /** It marks the mines that one number proves, opens a cell that one number then shows to be safe, and else guesses. */
  rule(shown, { random }) {
    const hiddenBy = (cell) => AROUND[cell].filter((other) => shown[other] === HIDDEN);
    const numbers = CELLS.filter((cell) => shown[cell] !== HIDDEN);
    const mines = new Set(numbers.filter((cell) => hiddenBy(cell).length === shown[cell]).flatMap(hiddenBy));
    const done = numbers.filter((cell) => hiddenBy(cell).filter((other) => mines.has(other)).length === shown[cell]);
    const open = CELLS.filter((cell) => shown[cell] === HIDDEN && !mines.has(cell));
    return done.flatMap(hiddenBy).find((cell) => !mines.has(cell)) ?? open[random.int(open.length)];
  },
};

/** Steer freely among coins and drifting bombs, in the world's own units. A coin pays 1 and a bomb −3. */
const forager = {
  env: defineEnv({
    name: "forager",
    observationSpace: dict({ me: box({ low: 0, high: 500, shape: [2] }), things: entities({ max: 20, features: 3 }) }),
    actionSpace: box({ low: -20, high: 20, shape: [2] }),
    maxSteps: 200,
    create({ random }) {
      let [me, things] = [[], []];
      const inside = (value) => Math.max(0, Math.min(500, value));
      return {
        reset() {
          [me, things] = [[250, 250], []];
          return { me, things };
        },
        step(move) {
          me = me.map((value, axis) => inside(value + move[axis]));
          if (things.length < 20 && random() < 0.4)
            things.push([500 * random(), 500 * random(), Number(random() < 0.35)]);
          for (const thing of things) thing[0] = (thing[0] + 4 * thing[2]) % 500;
          const touched = things.filter(([x, y]) => Math.hypot(x - me[0], y - me[1]) < 30);
          things = things.filter((thing) => !touched.includes(thing) && random() > 0.01);
          return {
            observation: { me, things },
            reward: touched.reduce((sum, thing) => sum + 1 - 4 * thing[2], 0),
            terminated: false,
          };
        },
      };
    },
  }),
  /** It heads for the nearest coin, and is pushed away by bombs that are close. */
  rule({ me, things }) {
    const offsets = things.map(([x, y, bomb]) => ({
      to: [x - me[0], y - me[1]],
      far: Math.hypot(x - me[0], y - me[1]),
      bomb,
    }));
    const [coin] = offsets.filter(({ bomb }) => !bomb).sort((one, other) => one.far - other.far);
    const near = offsets.filter(({ bomb, far }) => bomb && far < 60);
    return [0, 1].map((axis) =>
      near.reduce((sum, { to, far }) => sum - (40 * to[axis]) / far, coin ? (30 * coin.to[axis]) / coin.far : 0),
    );
  },
};

/** Cross ten lanes of traffic, seen as a canvas of 48 × 48 pixels. A crossing pays 1, and a car sends the player back. */
const traffic = {
  env: defineEnv({
    name: "traffic",
    observationSpace: image({ width: 48, height: 48, channels: 4 }),
    actionSpace: discrete(3),
    maxSteps: 200,
    create({ random }) {
      const canvas = new Uint8ClampedArray(48 * 48 * 4);
      const pixels = new Uint32Array(canvas.buffer);
      let [lane, cars] = [11, []];
      const paint = (x, row, width, colour) => {
        for (let y = 4 * row; y < 4 * row + 4; y++)
          for (let at = x; at < x + width; at++) pixels[48 * y + (at % 48)] = colour;
      };
      const observe = () => {
        pixels.fill(0xff303030);
        for (const [index, { x }] of cars.entries()) paint(x, index + 1, 12, 0xff2020e0);
        paint(22, lane, 4, 0xff20e020);
        return canvas;
      };
      return {
        reset() {
          lane = 11;
          cars = Array.from({ length: 10 }, () => ({ x: random.int(48), speed: [-4, -3, -2, 2, 3, 4][random.int(6)] }));
          return observe();
        },
        step(action) {
          lane = Math.min(11, lane + action - 1);
          for (const car of cars) car.x = (car.x + car.speed + 48) % 48;
          const [crossed, hit] = [lane === 0, cars[lane - 1]?.x > 10 && cars[lane - 1].x < 26];
          if (crossed || hit) lane = 11;
          return { observation: observe(), reward: Number(crossed), terminated: false };
        },
      };
    },
  }),
  /** It goes on if no car is near in the lane ahead, and else waits, or steps back if one is near in its own. */
  rule(canvas) {
    const at = (row, x, channel) => canvas[4 * (48 * 4 * row + x) + channel];
    const lane = [...Array(12).keys()].find((row) => at(row, 22, 1) > 200);
    const clear = (row) => row > 11 || [18, 21, 26, 29].every((x) => at(row, x, 0) < 200);
    return [0, 1, 2].find((action) => clear(lane + action - 1)) ?? 1;
  },
};

/** Drive a block at a time toward a waiting fare of your choice. Each is a place, a price and the time that it will still wait. */
const taxi = {
  env: defineEnv({
    name: "taxi",
    observationSpace: dict({ car: box({ low: 0, high: 19, shape: [2] }), fares: entities({ max: 12, features: 4 }) }),
    actionSpace: pointer({ to: "fares" }),
    maxSteps: 200,
    create({ random }) {
      let [car, fares] = [[], []];
      return {
        reset() {
          [car, fares] = [[10, 10], []];
          return { car, fares };
        },
        step(chosen) {
          const goal = fares[chosen] ?? car;
          const axis = Number(Math.abs(goal[1] - car[1]) > Math.abs(goal[0] - car[0]));
          car[axis] += Math.sign(goal[axis] - car[axis]);
          const served = fares.filter(([x, y]) => x === car[0] && y === car[1]);
          fares = fares.filter((fare) => !served.includes(fare) && --fare[3] > 0);
          if (fares.length < 12 && random() < 0.3)
            fares.push([random.int(20), random.int(20), 5 + random.int(26), 10 + random.int(30)]);
          return {
            observation: { car, fares },
            reward: served.reduce((sum, fare) => sum + fare[2], 0),
            terminated: false,
          };
        },
      };
    },
  }),
  /** Of the fares that it can reach in time, it takes the one that pays most for each block. */
  rule({ car, fares }) {
    const worth = fares.map(([x, y, price, wait]) => {
      const blocks = Math.abs(x - car[0]) + Math.abs(y - car[1]);
      return blocks <= wait ? price / Math.max(1, blocks) : 0;
    });
    return worth.indexOf(Math.max(...worth));
  },
};

export const games = { minesweeper, forager, traffic, taxi };
