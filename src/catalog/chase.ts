import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { whole } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { type Box, box, type Discrete, discrete } from "../spaces/spaces.js";
import { clamp } from "./numbers.js";
import { drawChase } from "./pictures/games.js";
import type { Position } from "./pictures/pen.js";

/** Distances are in the units of the field, which runs from −1 to 1 on both axes. */
const HUNTER_SPEED = 0.05;
const PREY_SPEED = 0.07;
const REACH = 0.15;
/** Eight unit vectors, anticlockwise from east. */
const HEADINGS = [1, Math.SQRT1_2, 0, -Math.SQRT1_2, -1, -Math.SQRT1_2, 0, Math.SQRT1_2].map((x, index, cosines) => ({
  x,
  y: cosines[(index + 6) % 8],
}));

/**
 * Hunters chase a prey that is 40% faster, and flees from hunters and walls. A catch gives every hunter a reward of 1,
 * and a new prey appears. A hunter observes the prey's direction (x, y), distance and position, then each other
 * hunter's position relative to the prey, nearest hunter first. Action k is a step at k · 45° from east.
 */
export function chase(options: { hunters?: number } = {}): EnvDefinition<Box, Discrete, "agents"> {
  const { hunters } = parseSettings("chase option", options, { hunters: [whole(1, 16), 3] });
  const shared = { activation: "relu", gamma: 0.97 } as const;
  return defineEnv({
    name: "chase",
    description: "A pack learns to corner a faster prey",
    agents: hunters,
    observationSpace: box({ low: -3, high: 3, shape: [3 + 2 * hunters] }),
    actionSpace: discrete(HEADINGS.length),
    maxSteps: 200,
    tuned: {
      ppo: { ...shared, steps: 6e6, envs: 16, minibatchSize: 256, epochs: 3, lambda: 0.9 },
      a2c: shared,
      reinforce: shared,
    },
    create({ random }) {
      const anywhere = (): Position => ({ x: random.uniform(-1, 1), y: random.uniform(-1, 1) });
      let pack: Position[] = [];
      let prey = anywhere();
      const isCaught = (reach: number): boolean => pack.some((hunter) => squareDistance(hunter, prey) < reach * reach);
      const release = (): void => {
        do prey = anywhere();
        while (isCaught(1.5 * REACH));
      };
      const observe = (): number[][] =>
        pack.map((hunter) => {
          const others = pack.filter((other) => other !== hunter);
          others.sort((one, other) => squareDistance(one, hunter) - squareDistance(other, hunter));
          const distance = Math.sqrt(squareDistance(hunter, prey));
          const seen = [(prey.x - hunter.x) / distance, (prey.y - hunter.y) / distance, distance, prey.x, prey.y];
          for (const other of others) seen.push(other.x - prey.x, other.y - prey.y);
          return seen;
        });
      return {
        reset() {
          pack = Array.from({ length: hunters }, anywhere);
          release();
          return observe();
        },
        step(actions) {
          prey = flee(prey, pack);
          pack = pack.map((hunter, index) => moved(hunter, HEADINGS[actions[index] as number], HUNTER_SPEED));
          const caught = isCaught(REACH);
          if (caught) release();
          return { observation: observe(), reward: pack.map(() => Number(caught)), terminated: false };
        },
        render: (context) => drawChase(context, pack, prey, REACH),
      };
    },
  });
}

/** Moves the prey in the direction that minimises a weighted sum of inverse distances to the hunters and the walls. */
function flee(prey: Position, pack: readonly Position[]): Position {
  let [best, least] = [prey, Infinity];
  for (const heading of HEADINGS) {
    const next = moved(prey, heading, PREY_SPEED);
    let pressure = 0.3 / (1.02 - Math.abs(next.x)) + 0.3 / (1.02 - Math.abs(next.y));
    for (const hunter of pack) pressure += 1 / Math.sqrt(squareDistance(hunter, next));
    if (pressure < least) [best, least] = [next, pressure];
  }
  return best;
}

function moved({ x, y }: Position, heading: Position, speed: number): Position {
  return { x: clamp(x + speed * heading.x, -1, 1), y: clamp(y + speed * heading.y, -1, 1) };
}

function squareDistance(one: Position, other: Position): number {
  return (one.x - other.x) * (one.x - other.x) + (one.y - other.y) * (one.y - other.y);
}
