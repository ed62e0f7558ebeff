// Sets how the playground displays the main options and each built-in environment.
import type { PlaygroundConfig } from "./session.js";

/** The options that always have a text field in the form. */
export const OPTION_LABELS: Record<string, string> = {
  steps: "Steps",
  learningRate: "Learning rate",
  gamma: "Discount γ",
  entropyCoefficient: "Entropy bonus",
  hidden: "Hidden layers",
  memory: "Memory",
  seed: "Seed",
};

export interface DisplayConfig {
  /** The name of each discrete action. */
  readonly actions?: readonly string[];
  /** The playback speed, in calls of `step` per second. The default is 30. */
  readonly pace?: number;
  readonly envOptions?: string;
  /** For a board game: the columns in the grid of move buttons, and the board's width divided by its height. */
  readonly board?: { readonly columns: number; readonly aspect: number };
}

const DISPLAY_CONFIGS: Record<string, DisplayConfig> = {
  driving: { actions: ["Left", "Right", "Straight"] },
  cartpole: { actions: ["Push left", "Push right"], pace: 50 },
  acrobot: { actions: ["Clockwise", "Coast", "Anticlockwise"], pace: 15 },
  "mountain-car": { actions: ["Push left", "Coast", "Push right"] },
  maze: { pace: 6, envOptions: "layout=...#...G/.#.#.#../.#...#X./.#X#..../S.....#." },
  "short-corridor": { pace: 4 },
  "offset-bandit": { pace: 3 },
  "tic-tac-toe": { pace: 2, board: { columns: 3, aspect: 1 } },
  "connect-four": { pace: 3, board: { columns: 7, aspect: 7 / 6 } },
  "connect-four-grid": { pace: 3, board: { columns: 7, aspect: 7 / 6 } },
  sokoban: { pace: 3 },
  asteroids: { pace: 20 },
  paddle: { actions: ["Left", "Stay", "Right"], pace: 20 },
  snake: { actions: ["Left", "Straight", "Right"], pace: 15 },
  "t-maze": { actions: ["Up", "Down", "Left", "Right"], pace: 8 },
  chase: { actions: ["→", "↗", "↑", "↖", "←", "↙", "↓", "↘"], pace: 20 },
};

export function displayConfigOf(session: PlaygroundConfig, env: string): DisplayConfig {
  return (!(session.own && env === session.env) && Object.hasOwn(DISPLAY_CONFIGS, env) && DISPLAY_CONFIGS[env]) || {};
}
