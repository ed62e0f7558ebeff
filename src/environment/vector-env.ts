import { type Layouts, layOut } from "../spaces/layout.js";
import { isLegal } from "../spaces/values.js";
import { type EnvDefinition, seatsOf } from "./contract.js";

/** What a copy is to do next. */
export const Command = { idle: 0, reset: 1, step: 2 } as const;
export const Ending = { none: 0, terminated: 1, truncated: 2 } as const;

/** A seat is an empty slot, a player that is waiting for its turn, or an agent that must act on its observation. */
export const AgentStatus = { absent: 0, waiting: 1, acting: 2 } as const;

/** Flat arrays that carry commands and actions to the copies, and results back. */
export interface StepBuffers {
  // These arrays have a row for each copy.
  readonly commands: Uint8Array;
  /** The seed of the episode that a reset starts. */
  readonly seeds: Float64Array;
  /** The calls of `step` left before the time limit. A copy counts them down, and truncates at 0. */
  readonly callsLeft: Float64Array;
  readonly endings: Uint8Array;

  // These arrays have `seats` rows for each copy, one for each seat.
  readonly seats: number;
  readonly status: Uint8Array;
  readonly actions: Float64Array;
  readonly observations: Float64Array;
  readonly pixels: Uint8Array;
  readonly masks: Uint8Array;
  readonly rewards: Float64Array;
}

/** The sum and the count of each metric. */
export type MetricTotals = Map<string, { sum: number; count: number }>;

/** The settings of a `VectorEnv`. All except the first three are the options of the same names. */
export interface VectorEnvSettings {
  readonly count: number;
  /** The `index` that `create` is given for the first copy. */
  readonly firstIndex: number;
  /** The number of the first copy, where a run's copies are shared among threads. */
  readonly firstCopy: number;
  readonly seed: number;
  readonly actionRepeat: number;
  readonly workers: number;
  readonly stepTimeout: number | "none";
}

/** Several copies of one environment that are stepped together, on this thread or elsewhere. */
export interface VectorEnv {
  readonly count: number;
  readonly buffers: StepBuffers;
  /** Whether the environment has action masks. */
  readonly masked: boolean;
  /** Makes every copy carry out its command. Returns a promise only if there is something to wait for. */
  advance(): Promise<unknown> | undefined;
  /** Each copy's metrics since the last call. They are separate so that their sum does not depend on the workers. */
  takeMetrics(): Promise<MetricTotals[]>;
  close(): Promise<void>;
}

export function allocateStepBuffers(
  definition: EnvDefinition,
  count: number,
  Memory: new (bytes: number) => ArrayBufferLike = ArrayBuffer,
): StepBuffers {
  const { observation, action } = layOut(definition);
  const seats = seatsOf(definition);
  const bytes = (width: number): Uint8Array => new Uint8Array(new Memory(count * width));
  const numbers = (width: number): Float64Array => new Float64Array(new Memory(8 * count * width));
  return {
    commands: bytes(1),
    seeds: numbers(1),
    callsLeft: numbers(1),
    endings: bytes(1),
    seats,
    status: bytes(seats),
    actions: numbers(seats * action.size),
    observations: numbers(seats * observation.size),
    pixels: bytes(seats * observation.frameSize),
    masks: bytes(seats * action.categoryCount),
    rewards: numbers(seats),
  };
}

/** Whether the masks allow the action of every acting seat of one copy. */
export function allLegal({ action }: Layouts, { seats, status, actions, masks }: StepBuffers, copy: number): boolean {
  for (let row = copy * seats; row < (copy + 1) * seats; row++) {
    if (status[row] === AgentStatus.acting && !isLegal(action, actions, masks, row)) return false;
  }
  return true;
}

/** The error message for a call that took longer than `stepTimeout`. */
export function describeTimeout(seconds: number): string {
  return `it did not return within ${seconds} s. If it needs longer, raise stepTimeout.`;
}

export function averageMetrics(copies: readonly MetricTotals[]): Record<string, number> {
  const totals: MetricTotals = new Map();
  for (const [name, { sum, count }] of copies.flatMap((copy) => [...copy])) {
    const earlier = totals.get(name) ?? { sum: 0, count: 0 };
    totals.set(name, { sum: earlier.sum + sum, count: earlier.count + count });
  }
  return Object.fromEntries([...totals].map(([name, { sum, count }]) => [name, sum / count]));
}
