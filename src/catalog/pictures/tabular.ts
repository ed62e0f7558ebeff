import type { PolicySolution } from "../../tabular/bellman.js";
import { MAZE_MOVES, type Mdp } from "../../tabular/mdp.js";
import { COLOURS, type Context, Pen, type Point } from "./pen.js";

/** A maze with more columns than this has no labels, since they would be too small to read. */
const LABELLED_CELLS = 12;

type Grid = NonNullable<Mdp["grid"]>;

function cellsOf({ states, marks }: Grid): { at: Point; state: number; mark: string }[] {
  return states.flatMap((line, row) =>
    line.flatMap((state, column) => {
      const at = [column - (line.length - 1) / 2, row - (states.length - 1) / 2] as const;
      return state < 0 ? [] : [{ at, state, mark: marks[row][column] }];
    }),
  );
}

export function drawMaze(context: Context, grid: Grid, agentState: number): void {
  const pen = new Pen(context, grid.states[0].length / 0.92, grid.states.length / 0.92).clear();
  for (const { at, state, mark } of cellsOf(grid)) {
    const ending = { G: { colour: COLOURS.good, label: "+1" }, X: { colour: COLOURS.other, label: "−1" } }[mark];
    pen.block(at, 0.95, 0.95, ending?.colour ?? "#2b3650");
    if (state === agentState) pen.disc(at, 0.2, COLOURS.own);
    if (ending) pen.text(at, ending.label, 0.22, COLOURS.background);
  }
}

/** Draws over a maze: shades each cell by its value, and adds an arrow for each action, sized by its probability. */
export function drawMazePolicy(context: Context, grid: Grid, { values, probabilities }: PolicySolution): void {
  const [rows, columns] = [grid.states.length, grid.states[0].length];
  const pen = new Pen(context, columns / 0.92, rows / 0.92);
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 1);
  for (const { at, state } of cellsOf(grid)) {
    context.globalAlpha = (0.45 * Math.abs(values[state])) / largest;
    pen.block(at, 0.95, 0.95, values[state] > 0 ? COLOURS.good : COLOURS.other);
    context.globalAlpha = 1;
    probabilities[state].forEach((probability, action) => {
      const [down, right] = Object.values(MAZE_MOVES)[action].map((part) => 0.42 * Math.sqrt(probability) * part);
      if (probability > 0.02) pen.arrow(at, [right, down], Math.min(0.03, 0.008 * rows), COLOURS.ink);
    });
    if (columns > LABELLED_CELLS) continue;
    const size = Math.min(0.15, 0.045 * rows);
    const terminal = probabilities[state].length === 0;
    pen.text([at[0] - 0.33, at[1] - 0.33], `${state + 1}`, size, terminal ? COLOURS.background : COLOURS.ink);
    if (!terminal) pen.text([at[0] + 0.24, at[1] + 0.35], values[state].toFixed(2), size);
  }
}

export function drawShortCorridor(context: Context, state: number): void {
  const pen = new Pen(context, 4.6, 2).clear();
  for (let cell = 0; cell < 4; cell++)
    pen.block([cell - 1.5, 0], 0.94, 0.94, cell === 3 ? COLOURS.good : COLOURS.floor);
  for (let cell = 0; cell < 3; cell++) {
    const [label, colour] = cell === 1 ? ["← right   left →", COLOURS.other] : ["← left   right →", COLOURS.faint];
    pen.text([cell - 1.5, 0.68], label, 0.09, colour);
  }
  pen.text([1.5, 0], "Goal", 0.2, COLOURS.background);
  pen.disc([state - 1.5, 0], 0.24, COLOURS.own);
}

export function drawBandit(context: Context, rewards: readonly number[], pulled: number | undefined): void {
  const pen = new Pen(context, 4, 3).clear();
  rewards.forEach((reward, arm) => {
    const x = 1.8 * arm - 1;
    const knob: Point = [x + 0.8, arm === pulled ? 0.55 : -0.55];
    pen.line([[x + 0.5, 0], [x + 0.7, 0], knob], 0.06, COLOURS.faint);
    pen.disc(knob, 0.11, COLOURS.other);
    pen.block([x, 0], 1.2, 1.6, arm === pulled ? COLOURS.own : COLOURS.wall);
    pen.block([x, -0.25], 1, 0.5, COLOURS.background);
    pen.text([x, -0.24], `${reward}`, Math.min(0.24, 1.4 / `${reward}`.length), COLOURS.prize);
  });
}
