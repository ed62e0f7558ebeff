import { type Board, EMPTY } from "../board.js";
import { COLOURS, type Context, Pen, type Point, type Position } from "./pen.js";

/** The board fills nine tenths of the canvas's height. */
export function drawBoard(context: Context, { rules: { rows, columns, falls }, owners, latest }: Board): void {
  const pen = new Pen(context, columns / 0.9, rows / 0.9).clear();
  if (falls) pen.block([0, 0], columns + 0.15, rows + 0.15, COLOURS.wall, 0.25);
  owners.forEach((owner, cell) => {
    const at: Point = [(cell % columns) - (columns - 1) / 2, Math.floor(cell / columns) - (rows - 1) / 2];
    const colour = owner === EMPTY ? COLOURS.background : owner === 0 ? COLOURS.own : COLOURS.other;
    if (falls) {
      pen.disc(at, 0.41, colour);
      if (cell === latest) pen.disc(at, 0.1, COLOURS.ink);
      return;
    }
    const cellColour = cell === latest ? COLOURS.wall : COLOURS.floor;
    pen.block(at, 0.94, 0.94, cellColour);
    if (owner === 0)
      for (const side of [-1, 1])
        pen.turned(at, (side * Math.PI) / 4, () => pen.block([0, 0], 0.72, 0.11, colour, 0.05));
    if (owner !== 1) return;
    pen.disc(at, 0.31, colour);
    pen.disc(at, 0.2, cellColour);
  });
}

/** Cells are [column, row], and the body runs from the tail to the head. */
export function drawSnake(context: Context, size: number, body: readonly Point[], food: Point): void {
  const pen = new Pen(context, size / 0.9, size / 0.9).clear();
  const place = ([column, row]: Point): Point => [column - (size - 1) / 2, row - (size - 1) / 2];
  pen.block([0, 0], size + 0.2, size + 0.2, COLOURS.floor, 0.3);
  pen.disc(place(food), 0.32, COLOURS.other);
  pen.line(body.map(place), 0.7, COLOURS.good);
  const [neck, head] = body.slice(-2).map(place);
  pen.turned(head, Math.atan2(head[1] - neck[1], head[0] - neck[0]), () => {
    pen.disc([0, 0], 0.43, COLOURS.good);
    for (const side of [-1, 1]) pen.disc([0.14, 0.17 * side], 0.08, COLOURS.background);
  });
}

/** `arm` is the rewarded arm, and `turned` the arm that the agent took: −1 for up, 1 for down, or 0 for none yet. */
export function drawTMaze(context: Context, length: number, position: number, arm: number, turned: number): void {
  const pen = new Pen(context, length + 3, 5).clear();
  const place = (along: number, aside = 0): Point => [along - (length + 1) / 2, aside];
  for (let along = 0; along <= length + 1; along++) pen.block(place(along), 0.92, 0.92, COLOURS.wall);
  for (const side of [-1, 1])
    pen.block(place(length + 1, side), 0.92, 0.92, side === arm ? COLOURS.good : COLOURS.wall);
  pen.arrow(place(0, -1.3 - 0.35 * arm), [0, 0.7 * arm], 0.1, position === 0 ? COLOURS.prize : COLOURS.wall);
  pen.disc(place(position, turned), 0.32, COLOURS.own);
}

export function drawChase(context: Context, pack: readonly Position[], prey: Position, reach: number): void {
  const pen = new Pen(context, 2.35, 2.35).clear();
  pen.block([0, 0], 2.14, 2.14, COLOURS.floor, 0.07);
  for (const { x, y } of pack) {
    pen.disc([x, -y], reach, `${COLOURS.own}26`);
    pen.disc([x, -y], 0.055, COLOURS.own);
  }
  pen.disc([prey.x, -prey.y], 0.045, COLOURS.prize);
}
