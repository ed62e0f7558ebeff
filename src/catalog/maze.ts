import { mustBe, show, UsageError } from "../base/errors.js";
import { anyNumber, fraction, whole } from "../options/option-types.js";
import { parseSettings } from "../options/parse.js";
import { defineMdp, horizon, MAZE_MOVES, type Mdp } from "../tabular/mdp.js";
import { requireWithin, STATE_LIMIT, type Transition } from "../tabular/model.js";
import { drawMaze } from "./pictures/tabular.js";

interface Settings {
  /** Rows from the top, as a list or as text split by newlines or slashes: S start, G goal, X pit, # wall, . floor. */
  layout: string | readonly string[];
  /** The probability of moving sideways instead of in the chosen direction. */
  slip: number;
  /** This is added to the reward of every step. */
  stepReward: number;
  gamma: number;
  maxSteps: number | undefined;
}

const ENDINGS: Record<string, number> = { G: 1, X: -1 };

/**
 * A grid of cells, numbered from 1 at the bottom left; the observation is that number less 1. The actions are up, down,
 * left and right, and a move into a wall does nothing. A goal gives 1 and a pit −1, and both end the episode.
 */
export function maze(options: Partial<Settings> = {}): Mdp {
  const { layout, slip, stepReward, gamma, maxSteps } = parseSettings<Settings>("maze option", options, {
    layout: [undefined, [".G", "S."]],
    slip: [fraction, 0],
    stepReward: [anyNumber, 0],
    gamma: [fraction, 0.95],
    maxSteps: [whole(1), undefined],
  });
  const rows = readLayout(layout);
  const grid = rows.map((row) => new Array<number>(row.length).fill(-1));
  const cells: { row: number; column: number; mark: string }[] = [];
  for (let row = rows.length - 1; row >= 0; row--) {
    for (const [column, mark] of [...rows[row]].entries())
      if (mark !== "#") grid[row][column] = cells.push({ row, column, mark }) - 1;
  }

  const transitions = cells.flatMap(({ row, column, mark }, state): Transition[] => {
    if (mark in ENDINGS) return [];
    return Object.entries(MAZE_MOVES).flatMap(([action, [down, right]]) => {
      const probabilities = new Map<number, number>();
      for (const [rowStep, columnStep, probability] of [
        [down, right, 1 - slip],
        [right, down, slip / 2],
        [-right, -down, slip / 2],
      ]) {
        const beside = grid[row + rowStep]?.[column + columnStep] ?? -1;
        const next = beside < 0 ? state : beside;
        if (probability > 0) probabilities.set(next, Math.min(1, (probabilities.get(next) ?? 0) + probability));
      }
      return [...probabilities].map(([next, probability]) => {
        const reward = stepReward + (ENDINGS[cells[next].mark] ?? 0);
        return { state: state + 1, action, next: next + 1, probability, reward };
      });
    });
  });
  const starts = [...cells.keys()].filter((state) => cells[state].mark === "S");
  const mdp = defineMdp({
    name: "maze",
    description: "Find the goal of a maze: 2×2, or any layout",
    gamma,
    states: cells.map((_, state) => state + 1),
    start: Object.fromEntries(starts.map((state) => [state + 1, 1 / starts.length])),
    transitions,
    // Episodes must be long enough to reach a distant goal, even if discounting leaves it little value.
    maxSteps: maxSteps ?? Math.max(horizon(gamma), 4 * cells.length),
    render: (context, state) => drawMaze(context, { states: grid, marks: rows }, state),
  });
  return { ...mdp, grid: { states: grid, marks: rows } };
}

function readLayout(layout: Settings["layout"]): string[] {
  const text = Array.isArray(layout) && layout.every((row) => typeof row === "string") ? layout.join("\n") : layout;
  if (typeof text !== "string")
    throw new UsageError(mustBe("layout", layout, 'rows of text, such as "S.#/..G" with its quotes'));
  requireWithin(text.replace(/[#\s/]/g, "").length, STATE_LIMIT, "states");
  const typed = text
    .trim()
    .split(/\r\n?|[\n/]/)
    .map((row) => row.trim().replace(/[sgx]/g, (mark) => mark.toUpperCase()));
  // If every row has spaces between its marks, as in "S . G", they are separators. Otherwise a space is floor.
  const rows = typed.every((row) => /^\S(\s\S)*$/.test(row)) ? typed.map((row) => row.replace(/\s/g, "")) : typed;
  rows.forEach((row, index) => {
    const unknown = /[^SGX#. ]/u.exec(row);
    if (unknown)
      throw new UsageError(
        `Row ${index + 1} of the maze has ${show(unknown[0])}. Use S (start), G (goal), X (pit), # (wall) and . (floor). A maze has no comments.`,
      );
    if (row.length !== rows[0].length)
      throw new UsageError(
        `The maze is ragged: row ${index + 1} has ${row.length} cells, and row 1 has ${rows[0].length}.`,
      );
  });
  for (const [mark, name] of [
    ["S", "start"],
    ["G", "goal"],
  ]) {
    if (!rows.some((row) => row.includes(mark)))
      throw new UsageError(`The maze has no ${name}: mark a cell with ${mark}.`);
  }
  return rows;
}
