import { refuseUnknownKeys } from "../base/spelling.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { type Grid, grid, type Pointer, pointer } from "../spaces/spaces.js";
import { drawWarehouse } from "./pictures/arcade.js";
import { DIRECTIONS, Tile, Warehouse } from "./warehouse.js";

const [SIZE, WALLS, BOXES, PULLS] = [7, 9, 3, 8];

/**
 * Push three boxes onto their goals, on a new level in each episode. A box gives 1 as it reaches a goal and −1 as it leaves
 * one, and the last gives 3 more.
 *
 * A cell is floor, a goal, a box, a box on a goal, the player, the player on a goal, or wall: 0 to 6. An action is a box's
 * cell and the way to push it: up, right, down or left. The player walks there by itself.
 */
export function sokoban(options: object = {}): EnvDefinition<Grid, Pointer, "alone"> {
  refuseUnknownKeys(options, [], "sokoban option");
  return defineEnv({
    name: "sokoban",
    description: "Push boxes onto their goals, on a new level each time",
    observationSpace: grid({ width: SIZE, height: SIZE, categories: Tile.wall + 1 }),
    actionSpace: pointer({ choices: DIRECTIONS }),
    maxSteps: 30,
    create({ random }) {
      const warehouse = new Warehouse(SIZE);
      const legal = new Uint8Array(SIZE * SIZE * DIRECTIONS);
      return {
        reset() {
          warehouse.generate(random, WALLS, BOXES, PULLS);
          warehouse.findPushes(legal);
          return warehouse.tiles;
        },
        actionMask: () => legal,
        step(action) {
          const before = warehouse.strays;
          warehouse.push(Math.floor(action / DIRECTIONS), action % DIRECTIONS);
          const { strays, tiles } = warehouse;
          const reward = before - strays + (strays === 0 ? BOXES : 0);
          return { observation: tiles, reward, terminated: strays === 0 || !warehouse.findPushes(legal) };
        },
        render: (context) => drawWarehouse(context, warehouse),
      };
    },
  });
}
