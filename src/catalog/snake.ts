import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { whole } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { type Box, box, type Discrete, discrete } from "../spaces/spaces.js";
import { drawSnake } from "./pictures/games.js";

/** The snake sees this many cells in each direction. */
const SIGHT = 3;
const WINDOW = 2 * SIGHT + 1;
/** Left, straight on and right, in quarter turns. */
const TURNS = [3, 0, 1];
/** Up, right, down and left. */
const [DOWN, RIGHT] = [
  [-1, 0, 1, 0],
  [0, 1, 0, -1],
];

/**
 * Each piece of food gives a reward of 1 and adds a cell. The episode ends at a collision, or after long without food.
 *
 * The observation is relative to the head: 7 × 7 cells, starting far ahead on the left, each 1 if blocked; how far the
 * food is ahead and to the right; the same for the tail; and the length. The actions are left, straight and right.
 */
export function snake(options: { size?: number } = {}): EnvDefinition<Box, Discrete, "alone"> {
  const { size } = parseSettings("snake option", options, { size: [whole(4, 100), 10] });
  // The grid has a border of wall that is `SIGHT` cells wide, so that no index needs a bounds check.
  const width = size + 2 * SIGHT;
  const floor = Array.from(
    { length: size * size },
    (_, at) => (Math.floor(at / size) + SIGHT) * width + (at % size) + SIGHT,
  );
  const stepOf = (heading: number): number => DOWN[heading % 4] * width + RIGHT[heading % 4];
  const placeOf = (cell: number): [number, number] => [(cell % width) - SIGHT, Math.floor(cell / width) - SIGHT];
  const shared = { activation: "relu" } as const;
  return defineEnv({
    name: "snake",
    description: "Eat and grow, without running into a wall or yourself",
    observationSpace: box({ low: -size, high: size * size, shape: [WINDOW * WINDOW + 5] }),
    actionSpace: discrete(TURNS.length),
    tuned: { ppo: { ...shared, steps: 5e6, envs: 64, minibatchSize: 512, epochs: 2 }, a2c: shared, reinforce: shared },
    create({ random }) {
      const blocked = new Uint8Array(width * width).fill(1);
      const seen = new Float64Array(WINDOW * WINDOW + 5);
      /** The snake's cells, from the tail to the head. */
      let body: number[] = [];
      let [heading, food, stepsSinceFood] = [0, 0, 0];
      const placeFood = (): void => {
        do food = floor[random.int(floor.length)];
        while (blocked[food]);
        stepsSinceFood = 0;
      };
      const observe = (): Float64Array => {
        const head = body[body.length - 1];
        const [ahead, aside] = [stepOf(heading), stepOf(heading + 1)];
        let at = 0;
        for (let row = SIGHT; row >= -SIGHT; row--)
          for (let column = -SIGHT; column <= SIGHT; column++)
            seen[at++] = blocked[head + row * ahead + column * aside];
        for (const cell of [food, body[0]]) {
          const down = Math.floor(cell / width) - Math.floor(head / width);
          const right = (cell % width) - (head % width);
          seen[at++] = down * DOWN[heading] + right * RIGHT[heading];
          seen[at++] = down * RIGHT[heading] - right * DOWN[heading];
        }
        seen[at] = body.length;
        return seen;
      };
      return {
        reset() {
          for (const cell of floor) blocked[cell] = 0;
          heading = random.int(4);
          const head = floor[(size >> 1) * (size + 1)];
          body = [head - stepOf(heading), head];
          for (const cell of body) blocked[cell] = 1;
          placeFood();
          return observe();
        },
        step(action) {
          heading = (heading + TURNS[action]) % 4;
          const head = body[body.length - 1] + stepOf(heading);
          if (blocked[head]) return { observation: seen, reward: 0, terminated: true };
          const ate = head === food;
          blocked[head] = 1;
          body.push(head);
          if (!ate) blocked[body.shift() as number] = 0;
          const full = body.length === floor.length;
          if (ate && !full) placeFood();
          const terminated = full || ++stepsSinceFood > 2 * floor.length;
          return { observation: observe(), reward: Number(ate), terminated };
        },
        render: (context) => drawSnake(context, size, body.map(placeOf), placeOf(food)),
      };
    },
  });
}
