import { COLOURS, type Context, Pen, type Point } from "./pen.js";

export function drawCartpole(context: Context, position: number, angle: number, limit: number): void {
  const pen = new Pen(context, 2 * limit + 0.8, 3).clear();
  pen.block([0, 0.85], 2 * limit + 0.6, 0.06, COLOURS.wall);
  for (const side of [-1, 1]) pen.block([side * (limit + 0.3), 0.7], 0.06, 0.36, COLOURS.other);
  pen.block([position, 0.56], 0.7, 0.3, COLOURS.own, 0.06);
  for (const side of [-1, 1]) pen.disc([position + 0.21 * side, 0.73], 0.09, COLOURS.ink);
  pen.turned([position, 0.46], angle, () => pen.block([0, -0.75], 0.09, 1.6, COLOURS.prize, 0.045));
  pen.disc([position, 0.46], 0.06, COLOURS.ink);
}

export function drawPendulum(context: Context, angle: number, torque: number): void {
  const pen = new Pen(context, 2.7, 2.7).clear();
  const [sin, cos] = [Math.sin(angle), Math.cos(angle)];
  pen.disc([0, 0], 1.16, COLOURS.floor);
  pen.disc([0, -1.25], 0.035, COLOURS.good);
  pen.segment([0, 0], [-sin, -cos], 0.09, COLOURS.own);
  pen.arrow([-sin, -cos], [-0.25 * torque * cos, 0.25 * torque * sin], 0.03, COLOURS.other);
  pen.disc([-sin, -cos], 0.13, COLOURS.prize);
  pen.disc([0, 0], 0.07, COLOURS.ink);
}

export function drawAcrobot(context: Context, first: number, second: number): void {
  const pen = new Pen(context, 4.6, 4.6).clear();
  const elbow: Point = [Math.sin(first), Math.cos(first)];
  const tip: Point = [elbow[0] + Math.sin(first + second), elbow[1] + Math.cos(first + second)];
  pen.disc([0, 0], 2.15, COLOURS.floor);
  pen.segment([-2.6, -1], [2.6, -1], 0.025, COLOURS.good);
  pen.line([[0, 0], elbow, tip], 0.14, COLOURS.own);
  for (const joint of [[0, 0] as const, elbow]) pen.disc(joint, 0.1, COLOURS.ink);
  pen.disc(tip, 0.13, COLOURS.prize);
}

export function drawMountainCar(context: Context, position: number, goal: number): void {
  const pen = new Pen(context, 2, 1.5).clear();
  const at = (x: number): Point => [x + 0.3, 0.1 - 0.3 * Math.sin(3 * x)];
  const hill = Array.from({ length: 81 }, (_, index) => at(-1.5 + 0.03 * index));
  pen.shape([...hill, [1.2, 2], [-1.2, 2]], COLOURS.floor);
  pen.line(hill, 0.012, COLOURS.faint);
  const [x, y] = at(goal);
  pen.segment([x, y], [x, y - 0.22], 0.01, COLOURS.ink);
  pen.shape(
    [
      [x, y - 0.22],
      [x + 0.12, y - 0.175],
      [x, y - 0.13],
    ],
    COLOURS.good,
  );
  pen.turned(at(position), Math.atan(-0.9 * Math.cos(3 * position)), () => {
    pen.block([0, -0.06], 0.17, 0.06, COLOURS.own, 0.02);
    pen.block([-0.01, -0.1], 0.09, 0.05, COLOURS.own, 0.02);
    for (const side of [-1, 1]) pen.disc([0.05 * side, -0.027], 0.022, COLOURS.ink);
  });
}
