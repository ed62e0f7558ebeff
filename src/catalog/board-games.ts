import { refuseUnknownKeys } from "../base/spelling.js";
import { defineEnv, type EnvDefinition } from "../environment/contract.js";
import { type Box, box, type Discrete, discrete, type Grid, grid, type Pointer, pointer } from "../spaces/spaces.js";
import { Board, EMPTY, type Rules } from "./board.js";
import { drawBoard } from "./pictures/games.js";

const CONNECT_FOUR = { rows: 6, columns: 7, line: 4, falls: true };

/** How a game meets its policy. */
interface View<O extends Box | Grid, A extends Discrete | Pointer> {
  readonly observationSpace: O;
  readonly actionSpace: A;
  /** The length of an observation, and of a mask. */
  readonly size: number;
  readonly actions: number;
  /** Writes the board as the player to move sees it. */
  write(board: Board, seen: Uint8Array): void;
}

/** Three in a row. An action is a cell, from 0 at the top left, row by row. */
export function ticTacToe(options: object = {}): EnvDefinition<Box, Discrete, "players"> {
  refuseUnknownKeys(options, [], "tic-tac-toe option");
  const rules = { rows: 3, columns: 3, line: 3, falls: false };
  // Good play visits few positions, so random openings and a lasting entropy bonus are needed to explore the others.
  const shared = { randomOpening: 6, gamma: 1, entropyCoefficient: { from: 0.3, to: 0.1 } };
  return lineGame(rules, flatView(rules), {
    name: "tic-tac-toe",
    description: "Three in a row, by self-play",
    tuned: { ppo: { ...shared, envs: 64, minibatchSize: 512 }, a2c: shared, reinforce: shared },
  });
}

/**
 * Four in a row, on 6 rows of 7. An action is a column, from 0 at the left. A dense network is slow to learn lines on a
 * board, so the observation adds four numbers for each column: the length of the line that the mover's piece would make
 * there, the same for the other player, and both again one cell higher. They are 0 for a cell off the board.
 */
export function connectFour(options: object = {}): EnvDefinition<Box, Discrete, "players"> {
  refuseUnknownKeys(options, [], "connect-four option");
  const shared = { randomOpening: 12, hidden: [128, 64], activation: "relu", gamma: 0.9 } as const;
  return lineGame(CONNECT_FOUR, flatView(CONNECT_FOUR), {
    name: "connect-four",
    description: "Four in a row, by self-play, with hand-made features",
    tuned: {
      ppo: {
        ...shared,
        steps: 5e6,
        envs: 128,
        minibatchSize: 1024,
        epochs: 2,
        lambda: 0.7,
        entropyCoefficient: { from: 0.05, to: 0 },
      },
      a2c: shared,
      reinforce: shared,
    },
  });
}

/**
 * The same game on the bare board. A cell is 0 if it is empty, 1 if it is the mover's, and 2 if it is the other player's. An
 * action is a cell on which a piece can land.
 */
export function connectFourGrid(options: object = {}): EnvDefinition<Grid, Pointer, "players"> {
  refuseUnknownKeys(options, [], "connect-four-grid option");
  const { rows, columns } = CONNECT_FOUR;
  const view: View<Grid, Pointer> = {
    observationSpace: grid({ width: columns, height: rows, categories: 3 }),
    actionSpace: pointer(),
    size: rows * columns,
    actions: rows * columns,
    write({ player, owners }, seen) {
      for (let cell = 0; cell < owners.length; cell++)
        seen[cell] = owners[cell] === EMPTY ? 0 : owners[cell] === player ? 1 : 2;
    },
  };
  return lineGame(CONNECT_FOUR, view, {
    name: "connect-four-grid",
    description: "Four in a row, by self-play, on the bare board",
  });
}

/** It starts with two boards, row by row from the top: a 1 for each of the mover's pieces, then the other's. */
function flatView({ rows, columns, line, falls }: Rules): View<Box, Discrete> {
  const cells = rows * columns;
  const high = [...new Array(2 * cells).fill(1), ...new Array(falls ? 4 * columns : 0).fill(line)];
  return {
    observationSpace: box({ low: high.map(() => 0), high }),
    actionSpace: discrete(falls ? columns : cells),
    size: high.length,
    actions: falls ? columns : cells,
    write(board, seen) {
      const { player, owners } = board;
      for (let cell = 0; cell < cells; cell++) {
        seen[cell] = Number(owners[cell] === player);
        seen[cells + cell] = Number(owners[cell] === 1 - player);
      }
      for (let column = 0, at = 2 * cells; falls && column < columns; column++) {
        for (let cell = board.landing(column), height = 0; height < 2; height++, cell -= columns) {
          seen[at++] = cell < 0 ? 0 : board.lineThrough(cell, player);
          seen[at++] = cell < 0 ? 0 : board.lineThrough(cell, 1 - player);
        }
      }
    },
  };
}

function lineGame<O extends Box | Grid, A extends Discrete | Pointer>(
  rules: Rules,
  { observationSpace, actionSpace, size, actions, write }: View<O, A>,
  fields: Pick<EnvDefinition, "name" | "description" | "tuned">,
): EnvDefinition<O, A, "players"> {
  const { rows, columns, line, falls } = rules;
  const cells = rows * columns;
  const byColumn = actions < cells;
  const definition = defineEnv({
    ...fields,
    players: 2,
    competitive: true,
    observationSpace: observationSpace as Box | Grid,
    actionSpace: actionSpace as Discrete | Pointer,
    create() {
      const board = new Board(rules);
      const [seen, legal] = [new Uint8Array(size), new Uint8Array(actions)];
      const observe = (): Uint8Array => {
        write(board, seen);
        return seen;
      };
      return {
        reset() {
          board.clear();
          legal.fill(0).fill(1, falls ? -columns : 0);
          return observe();
        },
        currentPlayer: () => board.player,
        actionMask: () => legal,
        render: (context) => drawBoard(context, board),
        step(action) {
          const mover = board.player;
          const cell = byColumn ? board.landing(action) : action;
          const won = board.lineThrough(cell, mover) === line;
          board.place(cell);
          if (cell === action) legal[action] = 0;
          if (falls && !byColumn && cell >= columns) legal[cell - columns] = 1;
          const reward = won ? (mover === 0 ? [1, -1] : [-1, 1]) : [0, 0];
          return { observation: observe(), reward, terminated: won || board.moves === cells };
        },
      };
    },
  });
  return definition as EnvDefinition<O, A, "players">;
}
