// How the playground presents each built-in.
import type { Session } from "./session.js";

export interface Showcase {
  /** The name of each discrete action. */
  readonly actions?: readonly string[];
  /** Calls of `step` that are shown in a second; 30 by default. */
  readonly pace?: number;
  readonly envOptions?: string;
  /** The grid of a board's moves, and the board's width for its height. */
  readonly board?: { readonly columns: number; readonly aspect: number };
}

const SHOWCASES: Record<string, Showcase> = {
  driving: { actions: ["Left", "Right", "Straight"] },
  cartpole: { actions: ["Push left", "Push right"], pace: 50 },
  acrobot: { actions: ["Clockwise", "Coast", "Anticlockwise"], pace: 15 },
  "mountain-car": { actions: ["Push left", "Coast", "Push right"] },
  maze: { pace: 6, envOptions: "layout=...#...G/.#.#.#../.#...#X./.#X#..../S.....#." },
  "short-corridor": { pace: 4 },
  "offset-bandit": { pace: 3 },
  "tic-tac-toe": { pace: 2, board: { columns: 3, aspect: 1 } },
  "connect-four": { pace: 3, board: { columns: 7, aspect: 7 / 6 } },
  snake: { actions: ["Left", "Straight", "Right"], pace: 15 },
  "t-maze": { actions: ["Up", "Down", "Left", "Right"], pace: 8 },
  chase: { actions: ["→", "↗", "↑", "↖", "←", "↙", "↓", "↘"], pace: 20 },
};

export function showcaseOf(session: Session, env: string): Showcase {
  return (!(session.own && env === session.env) && Object.hasOwn(SHOWCASES, env) && SHOWCASES[env]) || {};
}
