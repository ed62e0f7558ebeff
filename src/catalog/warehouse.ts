import type { Random } from "../base/random.js";

/** The categories of a cell. A box or the player on a goal has the next number. */
export const Tile = { floor: 0, goal: 1, box: 2, player: 4, wall: 6 } as const;
/** Up, right, down and left. */
export const DIRECTIONS = 4;

/** The rules of Sokoban on a square of cells, numbered row by row from the top left. There is wall all around it. */
export class Warehouse {
  readonly tiles: Uint8Array;
  /** For each cell and direction, the next cell, or −1. */
  private readonly neighbours: Int32Array;
  private player = 0;

  constructor(readonly size: number) {
    this.tiles = new Uint8Array(size * size);
    this.neighbours = new Int32Array(size * size * DIRECTIONS).map((_, index) => {
      const [cell, direction] = [Math.floor(index / DIRECTIONS), index % DIRECTIONS];
      const [row, column] = [
        Math.floor(cell / size) + [-1, 0, 1, 0][direction],
        (cell % size) + [0, 1, 0, -1][direction],
      ];
      return Math.min(row, column) < 0 || Math.max(row, column) >= size ? -1 : row * size + column;
    });
  }

  /** How many boxes are not on a goal. */
  get strays(): number {
    return this.tiles.reduce((count, tile) => count + Number(tile === Tile.box), 0);
  }

  /** Makes a level by pulling boxes off their goals, so it can always be solved. */
  generate(random: Random, walls: number, boxes: number, pulls: number): void {
    const { tiles } = this;
    const place = (tile: number): number => {
      let cell: number;
      do cell = random.int(tiles.length);
      while (tiles[cell] !== Tile.floor);
      tiles[cell] = tile;
      return cell;
    };
    do {
      tiles.fill(Tile.floor);
      for (let wall = 0; wall < walls; wall++) place(Tile.wall);
      for (let box = 0; box < boxes; box++) place(Tile.box + Tile.goal);
      this.player = place(Tile.player);
      for (let pull = 0; pull < pulls; pull++) this.pullAtRandom(random);
    } while (this.strays < boxes);
  }

  /** Sets a 1 for each cell and direction in which the player can walk up to a box and push it. Returns whether there is one. */
  findPushes(legal: Uint8Array): boolean {
    legal.fill(0);
    for (const cell of this.reachable()) {
      for (let direction = 0; direction < DIRECTIONS; direction++) {
        const box = this.next(cell, direction);
        if (this.hasBox(box) && this.isFree(this.next(box, direction))) legal[box * DIRECTIONS + direction] = 1;
      }
    }
    return legal.includes(1);
  }

  push(box: number, direction: number): void {
    this.move(box, this.next(box, direction), box);
  }

  /** Pulls a box by one to three cells. */
  private pullAtRandom(random: Random): void {
    const pulls: number[] = [];
    for (const cell of this.reachable()) {
      for (let direction = 0; direction < DIRECTIONS; direction++)
        if (this.hasBox(this.next(cell, (direction + 2) % DIRECTIONS)) && this.isFree(this.next(cell, direction)))
          pulls.push(cell * DIRECTIONS + direction);
    }
    if (pulls.length === 0) return;
    const pull = pulls[random.int(pulls.length)];
    const direction = pull % DIRECTIONS;
    let cell = Math.floor(pull / DIRECTIONS);
    for (let left = 1 + random.int(3); left > 0 && this.isFree(this.next(cell, direction)); left--) {
      this.move(this.next(cell, (direction + 2) % DIRECTIONS), cell, this.next(cell, direction));
      cell = this.player;
    }
  }

  private move(from: number, to: number, player: number): void {
    const { tiles } = this;
    tiles[this.player] -= Tile.player;
    tiles[from] -= Tile.box;
    tiles[to] += Tile.box;
    tiles[player] += Tile.player;
    this.player = player;
  }

  private reachable(): number[] {
    const [cells, seen] = [[this.player], new Uint8Array(this.tiles.length)];
    seen[this.player] = 1;
    for (const cell of cells) {
      for (let direction = 0; direction < DIRECTIONS; direction++) {
        const next = this.next(cell, direction);
        if (this.isFree(next) && seen[next]++ === 0) cells.push(next);
      }
    }
    return cells;
  }

  private next(cell: number, direction: number): number {
    return this.neighbours[cell * DIRECTIONS + direction];
  }

  private hasBox(cell: number): boolean {
    return cell >= 0 && this.tiles[cell] >> 1 === Tile.box >> 1;
  }

  private isFree(cell: number): boolean {
    return cell >= 0 && this.tiles[cell] !== Tile.wall && !this.hasBox(cell);
  }
}
