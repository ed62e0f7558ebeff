import { HALF_WIDTH, type Pose, ROAD_LENGTH, type Road, SEGMENT_LENGTH } from "../road.js";
import { COLOURS, type Context, Pen, type Point, type Position } from "./pen.js";

/** Draws the road from above, heading up the canvas. `rays` are the sensors' end points, in the car's coordinates. */
export function drawDriving(
  context: Context,
  { waypoints }: Road,
  car: Pose,
  distance: number,
  rays: readonly Point[],
): void {
  const pen = new Pen(context, 80, 60).clear();
  const index = Math.floor(distance / SEGMENT_LENGTH);
  const near = waypoints.slice(Math.max(0, index - 8), index + 16);
  // The view turns with the road, which is steadier than the car.
  const [here, next, share] = [waypoints[index], waypoints[index + 1], distance / SEGMENT_LENGTH - index];
  const facing = Math.atan2(here.sin + share * (next.sin - here.sin), here.cos + share * (next.cos - here.cos));
  pen.turned([0, 18], facing - Math.PI / 2, () => {
    const place = ({ x, y }: Position): Point => [x - car.x, car.y - y];
    const centre = near.map(place);
    pen.line(centre, 2 * HALF_WIDTH + 0.7, COLOURS.faint);
    pen.line(centre, 2 * HALF_WIDTH, "#2b3650");
    for (const waypoint of near) {
      const finish = waypoint === waypoints[ROAD_LENGTH / SEGMENT_LENGTH];
      pen.turned(place(waypoint), -Math.atan2(waypoint.sin, waypoint.cos), () =>
        finish ? pen.block([0, 0], 1, 2 * HALF_WIDTH, COLOURS.good) : pen.block([3, 0], 2.4, 0.22, COLOURS.wall),
      );
    }
    pen.turned([0, 0], -car.heading, () => {
      for (const [ahead, left] of rays) {
        pen.segment([0, 0], [ahead, -left], 0.09, `${COLOURS.prize}66`);
        pen.disc([ahead, -left], 0.22, COLOURS.prize);
      }
      pen.block([0, 0], 3.2, 1.8, COLOURS.own, 0.55);
      pen.block([0.35, 0], 0.8, 1.4, COLOURS.background, 0.25);
    });
    for (const { obstacle } of near) if (obstacle) pen.disc(place(obstacle), obstacle.radius, COLOURS.other);
  });
  pen.block([0, 28], 76, 0.7, COLOURS.wall, 0.35);
  const covered = (76 * distance) / ROAD_LENGTH;
  pen.block([covered / 2 - 38, 28], covered, 0.7, COLOURS.good, 0.35);
}
