import { refuseUnknownKeys } from "../base/spelling.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import {
  type Box,
  box,
  type Dict,
  type Discrete,
  dict,
  discrete,
  type Entities,
  entities,
  type Pointer,
  pointer,
} from "../spaces/spaces.js";
import { drawAsteroids, type Rock } from "./pictures/arcade.js";

const MAX_ROCKS = 16;
const SPAWN_CHANCE = 0.3;
const SHIP_SPEED = 0.05;
/** A rock that comes this near to the ship hits it. */
const REACH = 0.14;
/** A shot takes this much health at no distance, and half as much at `HALF_DISTANCE`. */
const [DAMAGE, HALF_DISTANCE] = [1, 0.4];

type Seen = Dict<{ ship: Box; rocks: Entities }>;
type Controls = Dict<{ move: Discrete; target: Pointer }>;

/**
 * A ship slides along the line y = 0, from x = −1 to 1, under falling rocks. At each step it moves left, stays or moves
 * right, and fires at one rock. A rock that is destroyed gives 1, and one that hits the ship ends the episode.
 *
 * The observation is the ship's x, and each rock's x, y, two velocities and health.
 */
export function asteroids(options: object = {}): EnvDefinition<Seen, Controls, "alone"> {
  refuseUnknownKeys(options, [], "asteroids option");
  return defineEnv({
    name: "asteroids",
    description: "Dodge falling rocks, and pick which to shoot",
    observationSpace: dict({ ship: box({ low: [-1], high: [1] }), rocks: entities({ max: MAX_ROCKS, features: 5 }) }),
    actionSpace: dict({ move: discrete(3), target: pointer({ to: "rocks" }) }),
    maxSteps: 300,
    create({ random }) {
      let ship = 0;
      let rocks: Rock[] = [];
      let shot: Rock | undefined;
      const squaredDistance = ({ x, y }: Rock): number => (x - ship) * (x - ship) + y * y;
      const observe = (): { ship: number[]; rocks: number[][] } => ({
        ship: [ship],
        rocks: rocks.map(({ x, y, vx, vy, health }) => [x, y, vx, vy, health]),
      });
      return {
        reset() {
          [ship, rocks, shot] = [0, [], undefined];
          return observe();
        },
        step({ move, target }) {
          ship = Math.max(-1, Math.min(1, ship + SHIP_SPEED * (move - 1)));
          shot = rocks[target];
          if (shot) shot.health -= DAMAGE / (1 + squaredDistance(shot) / (HALF_DISTANCE * HALF_DISTANCE));
          const reward = Number(shot !== undefined && shot.health <= 0);
          for (const rock of rocks) {
            if (Math.abs(rock.x + rock.vx) > 1) rock.vx = -rock.vx;
            rock.x += rock.vx;
            rock.y += rock.vy;
          }
          rocks = rocks.filter(({ y, health }) => health > 0 && y > -REACH);
          if (random() < SPAWN_CHANCE && rocks.length < MAX_ROCKS) {
            const [vx, vy] = [random.uniform(-0.02, 0.02), -random.uniform(0.02, 0.06)];
            rocks.push({ x: random.uniform(-1, 1), y: 1.3, vx, vy, health: random.uniform(0.5, 4) });
          }
          const terminated = rocks.some((rock) => squaredDistance(rock) < REACH * REACH);
          return { observation: observe(), reward, terminated };
        },
        render: (context) => drawAsteroids(context, ship, rocks, shot),
      };
    },
  });
}
