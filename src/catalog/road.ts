import type { Random } from "../base/random.js";

/** All lengths are in metres. */
export const HALF_WIDTH = 6;
export const SENSOR_RANGE = 40;
export const SEGMENT_LENGTH = 6;
const SEGMENTS = 80;
export const ROAD_LENGTH = SEGMENT_LENGTH * SEGMENTS;
/** How many segments a sensor can reach. The road continues for that many past the finish. */
const IN_SIGHT = 8;
const TIGHTEST_RADIUS = 35;

/** A point on the centre line, the direction of the segment that starts there, and any obstacle on that segment. */
interface Waypoint {
  readonly x: number;
  readonly y: number;
  readonly cos: number;
  readonly sin: number;
  readonly obstacle?: { readonly x: number; readonly y: number; readonly radius: number };
}

export interface Pose {
  x: number;
  y: number;
  heading: number;
}

/** A winding road of straight segments, with round obstacles that always leave a way past. */
export class Road {
  readonly waypoints: Waypoint[] = [];

  constructor(random: Random) {
    let [x, y, heading, curvature, nextBend, nextObstacle] = [0, 0, 0, 0, 2, 6];
    for (let index = 0; index <= SEGMENTS + IN_SIGHT + 1; index++) {
      if (index === nextBend)
        [curvature, nextBend] = [random.uniform(-1, 1) / TIGHTEST_RADIUS, index + 4 + random.int(7)];
      heading += curvature * SEGMENT_LENGTH;
      const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
      let obstacle: Waypoint["obstacle"];
      if (index === nextObstacle) {
        // An obstacle is near the middle or against an edge, so that each gap is clearly wide enough or clearly closed.
        const aside = random() < 0.5 ? random.uniform(-1.5, 1.5) : random.uniform(4, 5) * (2 * random.int(2) - 1);
        obstacle = { x: x - aside * sin, y: y + aside * cos, radius: random.uniform(1, 1.6) };
        nextObstacle += 5 + random.int(4);
      }
      this.waypoints.push({ x, y, cos, sin, obstacle });
      x += SEGMENT_LENGTH * cos;
      y += SEGMENT_LENGTH * sin;
    }
  }

  /** How far along the road a car is, given how far it was a moment ago. */
  distanceOf(car: Pose, before: number): number {
    const along = ({ x, y, cos, sin }: Waypoint): number => (car.x - x) * cos + (car.y - y) * sin;
    let index = Math.floor(before / SEGMENT_LENGTH);
    if (along(this.waypoints[index + 1]) >= 0) index++;
    return Math.max(before, index * SEGMENT_LENGTH + Math.min(along(this.waypoints[index]), SEGMENT_LENGTH));
  }

  /** Whether a car of this radius touches an edge or an obstacle. */
  collides(car: Pose, distance: number, radius: number): boolean {
    const index = Math.floor(distance / SEGMENT_LENGTH);
    const { x, y, cos, sin } = this.waypoints[index];
    if (Math.abs((car.y - y) * cos - (car.x - x) * sin) > HALF_WIDTH - radius) return true;
    for (let near = index; near <= index + 1; near++) {
      const { obstacle } = this.waypoints[near];
      if (obstacle && (obstacle.x - car.x) ** 2 + (obstacle.y - car.y) ** 2 < (obstacle.radius + radius) ** 2)
        return true;
    }
    return false;
  }

  /** The distance from a car, along the unit vector (dx, dy), to the first edge or obstacle. */
  range(car: Pose, distance: number, dx: number, dy: number): number {
    const first = Math.floor(distance / SEGMENT_LENGTH);
    let nearest = SENSOR_RANGE;
    for (let index = first; index < first + IN_SIGHT; index++) {
      const { x, y, cos, sin, obstacle } = this.waypoints[index];
      if (obstacle) {
        const ahead = (obstacle.x - car.x) * dx + (obstacle.y - car.y) * dy;
        const aside = (obstacle.y - car.y) * dx - (obstacle.x - car.x) * dy;
        const depth = obstacle.radius * obstacle.radius - aside * aside;
        if (ahead > 0 && depth > 0) nearest = Math.min(nearest, Math.max(0, ahead - Math.sqrt(depth)));
      }
      // Intersect the ray with the edge that it points toward. The hit counts only if it is before the next waypoint.
      const drift = dy * cos - dx * sin;
      const reach = (Math.sign(drift) * HALF_WIDTH - ((car.y - y) * cos - (car.x - x) * sin)) / drift;
      const next = this.waypoints[index + 1];
      const beyond =
        (car.x + reach * dx - next.x) * (cos + next.cos) + (car.y + reach * dy - next.y) * (sin + next.sin);
      if (drift !== 0 && beyond < 0) return Math.min(nearest, Math.max(0, reach));
    }
    return nearest;
  }
}
