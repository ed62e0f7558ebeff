import { Tile, type Warehouse } from "../warehouse.js";
import { COLOURS, type Context, Pen, type Point } from "./pen.js";

export type Rock = Record<"x" | "y" | "vx" | "vy" | "health", number>;

export function drawWarehouse(context: Context, { size, tiles }: Warehouse): void {
  const pen = new Pen(context, size / 0.9, size / 0.9).clear();
  tiles.forEach((tile, cell) => {
    const at: Point = [(cell % size) - (size - 1) / 2, Math.floor(cell / size) - (size - 1) / 2];
    const onGoal = tile % 2 === Tile.goal;
    const occupant = tile - Number(onGoal);
    pen.block(at, 0.94, 0.94, tile === Tile.wall ? COLOURS.wall : COLOURS.floor);
    if (occupant === Tile.box) pen.block(at, 0.72, 0.72, onGoal ? COLOURS.good : COLOURS.prize);
    if (occupant === Tile.player) pen.disc(at, 0.32, COLOURS.own);
    if (onGoal && occupant !== Tile.box) pen.disc(at, 0.13, COLOURS.good);
  });
}

/** A rock shrinks with its health. */
export function drawAsteroids(context: Context, ship: number, rocks: readonly Rock[], shot: Rock | undefined): void {
  const pen = new Pen(context, 2.3, 1.6).clear();
  const place = (x: number, y: number): Point => [x, 0.6 - y];
  pen.segment(place(-1.05, -0.07), place(1.05, -0.07), 0.01, COLOURS.wall);
  if (shot) pen.segment(place(ship, 0.05), place(shot.x, shot.y), 0.012, COLOURS.prize);
  for (const rock of rocks)
    pen.disc(place(rock.x, rock.y), 0.03 + 0.016 * rock.health, rock === shot ? COLOURS.other : COLOURS.faint);
  pen.shape([place(ship, 0.08), place(ship - 0.07, -0.05), place(ship + 0.07, -0.05)], COLOURS.own);
}

/** Shows the very pixels that the policy sees. */
export function drawScreen(context: Context, screen: Uint8Array, size: number): void {
  const pen = new Pen(context, size / 0.9, size / 0.9).clear();
  pen.block([0, 0], size + 0.6, size + 0.6, COLOURS.floor, 0.6);
  screen.forEach((shade, pixel) => {
    const at: Point = [(pixel % size) - (size - 1) / 2, Math.floor(pixel / size) - (size - 1) / 2];
    if (shade > 0) pen.block(at, 0.94, 0.94, `rgb(${shade} ${shade} ${shade})`);
  });
}
