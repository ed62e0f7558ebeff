// How a task and its arguments cross threads, without a message for each call.
//
// Numbers go through shared memory. Every other value is posted to the workers once, and after that only its id is
// written. Functions cannot be posted, so both sides start with the same list of them.
import { type MessagePort, receiveMessageOnPort, type Worker } from "node:worker_threads";
import { algorithms } from "../../algorithms/index.js";
import { accumulateGradient, applyGradient, forward, reduceGradient } from "../../learner/tasks.js";
import type { Task } from "../../parallel/thread-pool.js";

const FUNCTIONS: readonly unknown[] = [
  ...[forward, accumulateGradient, reduceGradient, applyGradient],
  ...Object.values(algorithms).map(({ policyLoss }) => policyLoss),
];
const MAX_ARGUMENTS = 31;

type Args = Record<string, unknown>;

/** It holds the ids of the task and of its list of keys, then a pair for each argument: an id, or −1 and a number. */
export function createTaskChannel(): Float64Array {
  return new Float64Array(new SharedArrayBuffer(16 * (1 + MAX_ARGUMENTS)));
}

/** The main thread's end. */
export class TaskWriter {
  private readonly ids = new Map(FUNCTIONS.map((value, id) => [value, id]));
  private readonly keys = new Map<unknown, string[]>();
  private nextId = FUNCTIONS.length;

  constructor(
    private readonly channel: Float64Array,
    private readonly workers: readonly Worker[],
  ) {}

  write(task: unknown, args: object): void {
    const { channel } = this;
    const keys = this.keys.get(task) ?? Object.keys(args);
    this.keys.set(task, keys);
    channel[0] = this.idOf(task);
    channel[1] = this.idOf(keys);
    for (let index = 0; index < keys.length; index++) {
      const value = (args as Args)[keys[index]];
      channel[2 * index + 2] = typeof value === "number" ? -1 : this.idOf(value);
      if (typeof value === "number") channel[2 * index + 3] = value;
    }
  }

  private idOf(value: unknown): number {
    const known = this.ids.get(value);
    if (known !== undefined) return known;
    for (const worker of this.workers) worker.postMessage(value);
    this.ids.set(value, this.nextId);
    return this.nextId++;
  }
}

/** A worker's end. */
export class TaskReader {
  private readonly values = [...FUNCTIONS];

  constructor(
    private readonly channel: Float64Array,
    private readonly port: MessagePort,
  ) {}

  read(): { task: Task<Args>; args: Args } {
    const { channel } = this;
    const keys = this.valueWith(channel[1]) as string[];
    const args: Args = {};
    for (let index = 0; index < keys.length; index++) {
      const id = channel[2 * index + 2];
      args[keys[index]] = id < 0 ? channel[2 * index + 3] : this.valueWith(id);
    }
    return { task: this.valueWith(channel[0]) as Task<Args>, args };
  }

  /** A value is posted before its id is written, so its message has already arrived. */
  private valueWith(id: number): unknown {
    while (id >= this.values.length) this.values.push(receiveMessageOnPort(this.port)?.message);
    return this.values[id];
  }
}
