import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { whole } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { type Discrete, discrete } from "../spaces/spaces.js";
import { drawTMaze } from "./pictures/games.js";

const Sight = { cueUp: 0, cueDown: 1, corridor: 2, junction: 3 } as const;
const Move = { up: 0, down: 1, left: 2, right: 3 } as const;

/**
 * After Bakker (2001). The first observation says which arm is correct, and a corridor of `length` cells leads to the
 * junction. The correct arm gives 1 and the other 0, so the mean return is the fraction of episodes solved.
 */
export function tMaze(options: { length?: number } = {}): EnvDefinition<Discrete, Discrete, "alone"> {
  const { length } = parseSettings("t-maze option", options, { length: [whole(1, 1000), 10] });
  const tuned = { memory: 32, hidden: [32] };
  return defineEnv({
    name: "t-maze",
    description: "Carry a cue down a corridor and turn by it, which takes memory",
    observationSpace: discrete(4),
    actionSpace: discrete(4),
    maxSteps: 10 * (length + 2),
    tuned: { ppo: tuned, a2c: tuned, reinforce: tuned },
    create({ random }) {
      let position = 0;
      let turned = 0;
      let goal: number = Move.up;
      return {
        reset() {
          position = turned = 0;
          goal = random.int(2);
          return goal === Move.up ? Sight.cueUp : Sight.cueDown;
        },
        step(action) {
          if (position > length && (action === Move.up || action === Move.down)) {
            turned = 2 * action - 1;
            return { observation: Sight.junction, reward: Number(action === goal), terminated: true };
          }
          if (action === Move.right && position <= length) position++;
          if (action === Move.left && position > 0) position--;
          return { observation: position > length ? Sight.junction : Sight.corridor, reward: 0, terminated: false };
        },
        render: (context) => drawTMaze(context, length, position, 2 * goal - 1, turned),
      };
    },
  });
}
