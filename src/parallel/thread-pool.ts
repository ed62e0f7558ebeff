import type { LearningArena } from "../kernels/learning-arena.js";

/** The thread that a task runs on. All threads' arenas are views of the same memory. */
export interface Thread {
  /** From 0, which is the thread that called `run`. */
  readonly index: number;
  readonly arena: LearningArena;
}

/** One of the independent parts of some work. Its result must not depend on which thread runs it. */
export type Task<Args> = (args: Args, index: number, thread: Thread) => void;

export interface ThreadPool {
  readonly threads: number;
  /**
   * Calls `task` with each index below `count`, spread over the threads, and returns when all the calls have.
   *
   * Every call of one task must pass the same keys in `args`. A number is passed anew each time. Any other value is
   * sent to the other threads only once, so it must not change, apart from the contents of its arrays in the arena.
   */
  run<Args extends object>(task: Task<Args>, count: number, args: Args): void;
  /** When it resolves, no other thread will touch the memory again. */
  close(): Promise<void>;
}

export function singleThread(arena: LearningArena): ThreadPool {
  const thread = { index: 0, arena };
  return {
    threads: 1,
    run(task, count, args) {
      for (let index = 0; index < count; index++) task(args, index, thread);
    },
    async close() {},
  };
}
