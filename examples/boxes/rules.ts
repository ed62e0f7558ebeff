// Dots and Boxes on 2 × 2 boxes. Whoever draws a box's fourth side scores it, and moves again.
// Lines 0 to 5 run across and 6 to 11 down, each row by row.
export const LINES = 12;
export const BOXES = [
  [0, 2, 6, 7],
  [1, 3, 7, 8],
  [2, 4, 9, 10],
  [3, 5, 10, 11],
];

export class Game {
  readonly drawn: number[] = new Array(LINES).fill(0);
  readonly owners: (number | undefined)[] = BOXES.map(() => undefined);
  player = 0;

  get over(): boolean {
    return !this.drawn.includes(0);
  }

  /** How many more boxes a player has than the other. */
  lead(player: number): number {
    return this.owners.reduce((sum: number, owner) => sum + (owner === undefined ? 0 : owner === player ? 1 : -1), 0);
  }

  draw(line: number): void {
    this.drawn[line] = 1;
    const closed = BOXES.filter((sides) => sides.includes(line) && sides.every((side) => this.drawn[side]));
    for (const box of closed) this.owners[BOXES.indexOf(box)] = this.player;
    if (closed.length === 0) this.player = 1 - this.player;
  }

  /** What the player to move sees, and may do. Training and the page share both. */
  observe(): number[] {
    return [...this.drawn, this.lead(this.player)];
  }

  legal(): boolean[] {
    return this.drawn.map((line) => line === 0);
  }
}
