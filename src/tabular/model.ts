// Validates the definition of a finite MDP, and converts its names to indices.
import { isRecord, messageOf, mustBe, show, UsageError } from "../base/errors.js";
import { didYouMean, refuseUnknownKeys } from "../base/spelling.js";
import { readNumber } from "../options/option-types.js";

type Name = string | number;

export interface Transition {
  state: Name;
  action: Name;
  next: Name;
  /** 1 by default. Text may be a fraction, such as "1/3". */
  probability?: number | string;
  /** 0 by default. */
  reward?: number | string;
}

export interface MdpDefinition {
  name?: string;
  description?: string;
  gamma: number;
  /** One state, or the probability of each. */
  start: Name | Record<string, number>;
  /** A state with no rows of its own is terminal. */
  transitions: readonly Transition[];
  /** Every state, in order. By default they are in the order of their first rows, with the terminal ones last. */
  states?: readonly Name[];
  /** What the agent sees in a state, if not the state itself. States with the same label cannot be told apart. */
  observations?: Record<string, Name>;
  /** Sampled episodes are cut here: by default, where γᵗ falls below 1e-6. Exact answers are for uncut episodes. */
  maxSteps?: number;
  /** Draws a state, and the action that led to it. Both are given by their numbers. */
  render?(context: CanvasRenderingContext2D, state: number, action: number | undefined): void;
}

export interface Outcome {
  readonly next: number;
  probability: number;
  readonly reward: number;
}

/** States and actions are numbered by their indices in `states` and `actions`. */
export interface Model {
  readonly states: readonly string[];
  readonly actions: readonly string[];
  readonly start: readonly number[];
  /** The observation of each state. */
  readonly observations: readonly number[];
  /** outcomes[state][action]. The list is empty for an action that the state lacks. A terminal state has no lists. */
  readonly outcomes: readonly (readonly (readonly Outcome[])[])[];
}

export const STATE_LIMIT = 100_000;
const ROW_LIMIT = 2_000_000;
const PAIR_LIMIT = 4_000_000;
const ROW_FIELDS = ["state", "action", "next", "probability", "reward"];

export function buildModel({ start, transitions, states: listed, observations = {} }: MdpDefinition): Model {
  if (!Array.isArray(transitions) || transitions.length === 0) {
    throw new UsageError(mustBe("transitions", transitions, `a list of rows { ${ROW_FIELDS.join(", ")} }`));
  }
  requireWithin(transitions.length, ROW_LIMIT, "rows");
  if (listed !== undefined && !Array.isArray(listed)) throw new UsageError(mustBe("states", listed, "a list of names"));
  const rows = transitions.map((row, index) => inRow(index, () => readRow(row)));
  const states = numbered(
    listed?.map((name) => readName("A state", name)) ?? [
      ...rows.map((row) => row.state),
      ...rows.map((row) => row.next),
    ],
  );
  const actions = numbered(rows.map((row) => row.action));
  requireWithin(states.size, STATE_LIMIT, "states");
  requireWithin(states.size * actions.size, PAIR_LIMIT, "pairs of a state and an action");
  const names = { states: [...states.keys()], actions: [...actions.keys()] };
  const indexOf = (name: string, role: string): number => {
    const index = states.get(name);
    if (index === undefined)
      throw new UsageError(`Unknown ${role} ${show(name)}.${didYouMean(name, names.states.slice(0, 1000))}`);
    return index;
  };

  const outcomes: Outcome[][][] = names.states.map(() => []);
  const seen = new Map<string, number>();
  rows.forEach(({ state, action, next, probability, reward }, index) => {
    inRow(index, () => {
      const [from, by, to] = [indexOf(state, "state"), actions.get(action) as number, indexOf(next, "next state")];
      const key = `${from} ${by} ${to} ${reward}`;
      if (seen.has(key))
        throw new UsageError(
          `It is a duplicate of row ${seen.get(key)}: ${show(state)}, ${show(action)}, ${show(next)}.`,
        );
      seen.set(key, index + 1);
      if (outcomes[from].length === 0) outcomes[from] = names.actions.map(() => []);
      outcomes[from][by].push({ next: to, probability, reward });
    });
  });
  for (const [state, action, list] of stateActions(outcomes)) {
    const owner = (): string => `state ${show(names.states[state])}, action ${show(names.actions[action])}`;
    outcomes[state][action] = normalized(list, owner);
  }

  const starts = Object.entries(isRecord(start) ? start : { [readName("start", start)]: 1 }).map(([name, given]) => ({
    state: indexOf(readName("start", name), "start state"),
    probability: readProbability(`The start probability of ${show(name)}`, given),
  }));
  const startProbabilities = names.states.map(() => 0);
  for (const { state, probability } of normalized(starts, () => "start")) {
    if (outcomes[state].length === 0)
      throw new UsageError(`The start state ${show(names.states[state])} is terminal: it has no rows.`);
    startProbabilities[state] = probability;
  }

  if (!isRecord(observations)) throw new UsageError(mustBe("observations", observations, "a label for each state"));
  const labels = [...names.states];
  for (const [name, label] of Object.entries(observations))
    labels[indexOf(readName("A state", name), "state in observations")] = readName("A label", label);
  const labelIndices = numbered(labels);
  const observed = labels.map((label) => labelIndices.get(label) as number);
  return { ...names, start: startProbabilities, observations: observed, outcomes };
}

/** Each pair of a state and an action that it allows, with the pair's outcomes. */
export function* stateActions(outcomes: Model["outcomes"]): Generator<[number, number, readonly Outcome[]]> {
  for (const [state, choices] of outcomes.entries())
    for (const [action, list] of choices.entries()) if (list.length > 0) yield [state, action, list];
}

function readRow(row: unknown): { state: string; action: string; next: string; probability: number; reward: number } {
  if (!isRecord(row)) throw new UsageError(mustBe("It", row, `{ ${ROW_FIELDS.join(", ")} }`));
  const stray = Object.keys(row).find((key) => !ROW_FIELDS.includes(key) && (row[key] === null || row[key] === ""));
  if (stray)
    throw new UsageError(
      `${show(stray)} stands alone after a comma. Put a name that has a comma in quotes, and write decimals with a point.`,
    );
  refuseUnknownKeys(row, ROW_FIELDS, "field");
  const { probability = 1, reward = 0 } = row;
  return {
    state: readName("state", row.state),
    action: readName("action", row.action),
    next: readName("next", row.next),
    probability: readProbability("probability", probability),
    reward: readValue("reward", reward),
  };
}

function inRow<Result>(index: number, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw new UsageError(`Row ${index + 1} of transitions: ${messageOf(error)}`);
  }
}

function readName(field: string, name: unknown): string {
  if ((typeof name === "string" && name.trim() !== "") || Number.isFinite(name)) return `${name}`.trim().normalize();
  throw new UsageError(mustBe(field, name, "a name"));
}

/** Reads a number, or a string that holds a number or a fraction such as 1/3. */
function readValue(field: string, given: unknown): number {
  const [above, below = 1, extra] = typeof given === "string" ? given.split("/").map(readNumber) : [given];
  if (typeof above === "number" && typeof below === "number" && extra === undefined && Number.isFinite(above / below))
    return above / below;
  throw new UsageError(mustBe(field, given, "a finite number"));
}

function readProbability(field: string, given: unknown): number {
  const value = readValue(field, given);
  if (value >= 0 && value <= 1) return value;
  throw new UsageError(mustBe(field, value, "from 0 to 1"));
}

/** Checks that the probabilities sum to about 1, rescales them to sum to 1, and drops the items with probability 0. */
function normalized<Item extends { probability: number }>(items: readonly Item[], owner: () => string): Item[] {
  const total = items.reduce((sum, item) => sum + item.probability, 0);
  if (Math.abs(total - 1) > 1e-5) {
    const hint = Math.abs(total - 1) < 0.011 ? " A fraction can be typed exactly, as in 1/3." : "";
    throw new UsageError(
      `The probabilities of ${owner()} sum to ${Number(total.toPrecision(10))}, but they must sum to 1.${hint}`,
    );
  }
  for (const item of items) item.probability /= total;
  return items.filter((item) => item.probability > 0);
}

function numbered(names: readonly string[]): Map<string, number> {
  return new Map([...new Set(names)].map((name, index) => [name, index]));
}

export function requireWithin(count: number, limit: number, things: string): void {
  if (count > limit) throw new UsageError(`The MDP has ${count} ${things}, and the limit is ${limit}.`);
}
