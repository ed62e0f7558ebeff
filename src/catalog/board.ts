export interface Rules {
  readonly rows: number;
  readonly columns: number;
  /** How many pieces in a line win the game. */
  readonly line: number;
  /** Whether a move names a column, down which the piece falls, rather than a cell. */
  readonly falls: boolean;
}

export const EMPTY = -1;

/** A grid on which two players place pieces in turn. Cells are numbered row by row from the top left. */
export class Board {
  /** For each cell, 0, 1 or `EMPTY`. */
  readonly owners: Int8Array;
  moves = 0;
  latest = -1;

  constructor(readonly rules: Rules) {
    this.owners = new Int8Array(rules.rows * rules.columns);
  }

  get player(): number {
    return this.moves % 2;
  }

  clear(): void {
    this.owners.fill(EMPTY);
    [this.moves, this.latest] = [0, -1];
  }

  place(cell: number): void {
    this.owners[cell] = this.moves++ % 2;
    this.latest = cell;
  }

  /** The lowest free cell of a column; negative if it is full. */
  landing(column: number): number {
    const { rows, columns } = this.rules;
    let cell = (rows - 1) * columns + column;
    while (cell >= 0 && this.owners[cell] !== EMPTY) cell -= columns;
    return cell;
  }

  /** The length of the longest line that a player would have through a cell by holding it, capped at `rules.line`. */
  lineThrough(cell: number, player: number): number {
    let longest = 0;
    for (let right = -1; right <= 2; right++) {
      // Down to the left, straight down, down to the right, and across.
      const down = right < 2 ? 1 : 0;
      const aside = right < 2 ? right : 1;
      longest = Math.max(longest, this.run(cell, player, down, aside) + 1 + this.run(cell, player, -down, -aside));
    }
    return Math.min(longest, this.rules.line);
  }

  /** How many of a player's pieces follow a cell in one direction. */
  private run(cell: number, player: number, down: number, right: number): number {
    const { owners } = this;
    const { columns } = this.rules;
    const step = down * columns + right;
    let count = 0;
    for (let column = (cell % columns) + right; column >= 0 && column < columns; column += right, count++) {
      cell += step;
      if (cell < 0 || cell >= owners.length || owners[cell] !== player) break;
    }
    return count;
  }
}
