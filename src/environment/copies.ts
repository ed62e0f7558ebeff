import type { Layouts } from "../spaces/layout.js";

/** What a copy is to do next. `lastStep` is a step that reaches the time limit. */
export const Command = { idle: 0, reset: 1, step: 2, lastStep: 3 } as const;
export const Ending = { none: 0, terminated: 1, truncated: 2 } as const;

/** A table with a row for each copy, through which commands go in and results come out, in their flat form. */
export interface Exchange {
  readonly commands: Uint8Array;
  /** The seed of the episode that a reset starts. */
  readonly seeds: Float64Array;
  readonly actions: Float64Array;
  readonly observations: Float64Array;
  readonly masks: Uint8Array;
  readonly rewards: Float64Array;
  readonly endings: Uint8Array;
}

/** The sum and the count of each metric. */
export type MetricTotals = Map<string, { sum: number; count: number }>;

/** A batch of copies of one environment, wherever they run. */
export interface Copies {
  readonly count: number;
  readonly exchange: Exchange;
  /** Whether the environment has action masks. */
  readonly masked: boolean;
  /** Has every copy carry out its command, side by side. Returns a promise only if there is something to wait for. */
  advance(): Promise<unknown> | undefined;
  /** The metrics of the steps since the last call. */
  takeMetrics(): Promise<MetricTotals>;
  close(): Promise<void>;
}

export function allocateExchange({ observation, action }: Layouts, count: number): Exchange {
  return {
    commands: new Uint8Array(count),
    seeds: new Float64Array(count),
    actions: new Float64Array(count * action.size),
    observations: new Float64Array(count * observation.size),
    masks: new Uint8Array(count * action.categories),
    rewards: new Float64Array(count),
    endings: new Uint8Array(count),
  };
}
