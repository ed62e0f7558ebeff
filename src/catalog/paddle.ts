import { refuseUnknownKeys } from "../base/spelling.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { type Discrete, discrete, type Image, image } from "../spaces/spaces.js";
import { drawScreen } from "./pictures/arcade.js";

// In pixels, and pixels in a step.
const [SIZE, BALL, PADDLE] = [32, 2, 8];
const [PADDLE_SPEED, FALL_SPEED, MAX_SIDE_SPEED] = [1.5, 2, 3];
/** The ball's top left corner stays within this square. The paddle is under it. */
const [RIGHT, BOTTOM] = [SIZE - BALL, SIZE - 2 * BALL];

/**
 * Return a ball that bounces off three walls, from 32 × 32 grey pixels. The ball can be faster than the paddle, so the
 * player must see where it is going. A return gives 1, and a miss ends the episode. The actions are left, stay and right.
 */
export function paddle(options: object = {}): EnvDefinition<Image, Discrete, "alone"> {
  refuseUnknownKeys(options, [], "paddle option");
  return defineEnv({
    name: "paddle",
    description: "Return a bouncing ball, seeing only pixels",
    observationSpace: image({ width: SIZE, height: SIZE, channels: 1 }),
    actionSpace: discrete(3),
    maxSteps: 300,
    create({ random }) {
      const screen = new Uint8Array(SIZE * SIZE);
      let [left, x, y, vx, vy] = [0, 0, 0, 0, 0];
      const fill = (column: number, top: number, width: number, shade: number): void => {
        for (let row = top; row < top + BALL; row++)
          screen.fill(shade, row * SIZE + column, row * SIZE + column + width);
      };
      const observe = (): Uint8Array => {
        screen.fill(0);
        fill(Math.round(left), SIZE - BALL, PADDLE, 160);
        fill(Math.round(x), y, BALL, 255);
        return screen;
      };
      const serve = (): void => {
        vx = random.uniform(-MAX_SIDE_SPEED, MAX_SIDE_SPEED);
      };
      return {
        reset() {
          [left, x, y, vy] = [(SIZE - PADDLE) / 2, random.uniform(0, RIGHT), 0, FALL_SPEED];
          serve();
          return observe();
        },
        step(action) {
          left = Math.max(0, Math.min(SIZE - PADDLE, left + PADDLE_SPEED * (action - 1)));
          [x, y] = [x + vx, y + vy];
          if (x < 0 || x > RIGHT) [x, vx] = [x < 0 ? -x : 2 * RIGHT - x, -vx];
          if (y === 0 || y === BOTTOM) vy = -vy;
          const returned = y === BOTTOM && x + BALL > left && x < left + PADDLE;
          if (returned) serve();
          return { observation: observe(), reward: Number(returned), terminated: y === BOTTOM && !returned };
        },
        render: (context) => drawScreen(context, screen, SIZE),
      };
    },
  });
}
