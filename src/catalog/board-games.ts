import { refuseUnknownKeys } from "../base/spelling.js";
import { defineEnv, type EnvDefinition, type GameEnv } from "../environment/contract.js";
import { type Box, box, type Discrete, discrete } from "../spaces/spaces.js";

interface Rules {
  readonly rows: number;
  readonly columns: number;
  /** How many in a line win. */
  readonly line: number;
  /** Whether a move names a column, down which the piece falls, rather than a cell. */
  readonly falls: boolean;
}

const DIRECTIONS = [
  [0, 1],
  [1, 0],
  [1, 1],
  [1, -1],
];

/** Three in a row. An action is a cell, from 0 at the top left, row by row. */
export function ticTacToe(options: object = {}): EnvDefinition<Box, Discrete, "players"> {
  refuseUnknownKeys(options, [], "tic-tac-toe option");
  // Good play sees few positions, so openings must bring up the rest.
  const shared = { randomOpening: 6, gamma: 1 };
  return lineGame(
    { rows: 3, columns: 3, line: 3, falls: false },
    {
      name: "tic-tac-toe",
      description: "Three in a row, by self-play",
      tuned: { ppo: { ...shared, steps: 2e6, envs: 64, minibatchSize: 512 }, a2c: shared, reinforce: shared },
    },
  );
}

/** Four in a row, on 6 rows of 7. An action is a column, from 0 at the left. */
export function connectFour(options: object = {}): EnvDefinition<Box, Discrete, "players"> {
  refuseUnknownKeys(options, [], "connect-four option");
  const shared = { randomOpening: 16, hidden: [128, 128], activation: "relu" } as const;
  return lineGame(
    { rows: 6, columns: 7, line: 4, falls: true },
    {
      name: "connect-four",
      description: "Four in a row, with falling pieces, by self-play",
      tuned: {
        ppo: { ...shared, steps: 1e7, envs: 128, minibatchSize: 1024, epochs: 2 },
        a2c: shared,
        reinforce: shared,
      },
    },
  );
}

/** The observation is two boards, row by row from the top: a 1 for each of the mover's pieces, then of the other's. */
function lineGame(
  rules: Rules,
  fields: Pick<EnvDefinition, "name" | "description" | "tuned">,
): EnvDefinition<Box, Discrete, "players"> {
  const { rows, columns, falls } = rules;
  return defineEnv({
    ...fields,
    players: 2,
    competitive: true,
    observationSpace: box({ low: 0, high: 1, shape: [2, rows, columns] }),
    actionSpace: discrete(falls ? columns : rows * columns),
    create: () => createBoard(rules),
  });
}

function createBoard({ rows, columns, line, falls }: Rules): GameEnv<Box, Discrete> {
  const cells = rows * columns;
  /** The board as each player sees it. */
  const views = [new Uint8Array(2 * cells), new Uint8Array(2 * cells)];
  const legal = new Uint8Array(falls ? columns : cells);
  let moves = 0;
  const isFree = (cell: number): boolean => views[0][cell] + views[1][cell] === 0;
  /** How many of a player's pieces lie next to a cell, one after another in one direction. */
  const countFrom = (own: Uint8Array, cell: number, down: number, right: number): number => {
    let [row, column, count] = [Math.floor(cell / columns) + down, (cell % columns) + right, 0];
    for (; row >= 0 && row < rows && column >= 0 && column < columns && own[row * columns + column]; count++) {
      row += down;
      column += right;
    }
    return count;
  };
  return {
    reset() {
      for (const view of views) view.fill(0);
      legal.fill(1);
      moves = 0;
      return views[0];
    },
    currentPlayer: () => moves % 2,
    actionMask: () => legal,
    step(action) {
      const mover = moves++ % 2;
      const own = views[mover];
      let cell = action;
      while (falls && cell + columns < cells && isFree(cell + columns)) cell += columns;
      own[cell] = views[1 - mover][cells + cell] = 1;
      if (cell === action) legal[action] = 0;
      const won = DIRECTIONS.some(
        ([down, right]) => countFrom(own, cell, down, right) + 1 + countFrom(own, cell, -down, -right) >= line,
      );
      const reward = won ? (mover === 0 ? [1, -1] : [-1, 1]) : [0, 0];
      return { observation: views[1 - mover], reward, terminated: won || moves === cells };
    },
  };
}
