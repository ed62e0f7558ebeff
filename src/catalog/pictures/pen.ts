export const COLOURS = {
  background: "#141b2b",
  floor: "#222c42",
  wall: "#46536f",
  ink: "#eef2fa",
  faint: "#8e9bb8",
  own: "#5eb1ff",
  other: "#ff7a6b",
  prize: "#ffce54",
  good: "#4fd6a0",
} as const;

export type Context = CanvasRenderingContext2D;
export type Point = readonly [x: number, y: number];
export type Position = { readonly x: number; readonly y: number };

/** Draws on a canvas of any size, in the units of a scene. */
export class Pen {
  /** Fits a scene of this size into the canvas, with (0, 0) at its centre and y pointing down. */
  constructor(
    readonly context: Context,
    width: number,
    height: number,
  ) {
    const { canvas } = context;
    const scale = Math.min(canvas.width / width, canvas.height / height);
    context.setTransform(scale, 0, 0, scale, canvas.width / 2, canvas.height / 2);
    context.lineCap = context.lineJoin = "round";
  }

  clear(): this {
    const { context } = this;
    context.save();
    context.resetTransform();
    context.fillStyle = COLOURS.background;
    context.fillRect(0, 0, context.canvas.width, context.canvas.height);
    context.restore();
    return this;
  }

  line(points: readonly Point[], width: number, colour: string): void {
    const { context } = this;
    this.trace(points);
    context.lineWidth = width;
    context.strokeStyle = colour;
    context.stroke();
  }

  segment(from: Point, to: Point, width: number, colour: string): void {
    this.line([from, to], width, colour);
  }

  shape(points: readonly Point[], colour: string): void {
    this.trace(points);
    this.fill(colour);
  }

  disc([x, y]: Point, radius: number, colour: string): void {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    this.fill(colour);
  }

  /** Draws a rectangle, given its centre. */
  block([x, y]: Point, width: number, height: number, colour: string, corner = 0.12 * Math.min(width, height)): void {
    this.context.beginPath();
    this.context.roundRect(x - width / 2, y - height / 2, width, height, corner);
    this.fill(colour);
  }

  arrow([x, y]: Point, [dx, dy]: Point, width: number, colour: string): void {
    const length = Math.hypot(dx, dy);
    if (length < width) return;
    const [alongX, alongY] = [dx, dy].map((part) => (part / length) * Math.min(2.5 * width, length / 2));
    const tip: Point = [x + dx, y + dy];
    this.segment([x, y], tip, width, colour);
    const barb = (side: number): Point => [
      tip[0] - alongX + 0.8 * side * alongY,
      tip[1] - alongY - 0.8 * side * alongX,
    ];
    this.line([barb(1), tip, barb(-1)], width, colour);
  }

  text([x, y]: Point, words: string, size: number, colour: string = COLOURS.ink): void {
    // Browsers round a font size below one pixel before they scale it, so a large font is scaled down instead.
    this.turned([x, y], 0, () => {
      const { context } = this;
      context.scale(size / 100, size / 100);
      Object.assign(context, { font: "600 100px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
      context.fillStyle = colour;
      context.fillText(words, 0, 0);
    });
  }

  /** Draws with (0, 0) at `origin`, turned clockwise. */
  turned([x, y]: Point, angle: number, draw: () => void): void {
    this.context.save();
    this.context.translate(x, y);
    this.context.rotate(angle);
    draw();
    this.context.restore();
  }

  private trace(points: readonly Point[]): void {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
  }

  private fill(colour: string): void {
    this.context.fillStyle = colour;
    this.context.fill();
  }
}
