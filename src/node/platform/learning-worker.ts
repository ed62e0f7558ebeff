// A helper thread, which does tasks of learning until it is ended.
import { workerData } from "node:worker_threads";
import { messageOf } from "../../base/errors.js";
import { joinArena } from "../../kernels/backends.js";
import { Models } from "../../learner/model.js";
import { Workbench } from "../../learner/tasks.js";
import type { ResolvedOptions } from "../../options/options.js";
import type { PolicySpec } from "../../policy/spec.js";
import { loadBlas } from "./blas.js";
import { announce, awaitChange, claimTasks, Place, postFailure } from "./control-block.js";

export interface Posting {
  readonly board: Int32Array;
  readonly thread: number;
  readonly threads: number;
  readonly module: WebAssembly.Module;
  readonly memory: WebAssembly.Memory;
  readonly blas: boolean;
  readonly spec: PolicySpec;
  readonly options: ResolvedOptions;
  readonly modelsAddress: number;
  readonly benchAddress: number;
}

const { board, thread, threads, module, memory, blas, spec, options, modelsAddress, benchAddress } =
  workerData as Posting;

async function help(): Promise<void> {
  // If the run is over, its memory may be another's by now. Otherwise the count makes the run wait for this thread.
  Atomics.add(board, Place.started, 1);
  if (Atomics.load(board, Place.tasks) < 0) return;
  const arena = await joinArena(module, memory);
  Atomics.add(board, Place.loading, 1);
  try {
    if (blas && Atomics.load(board, Place.tasks) >= 0) loadBlas().attach(arena);
  } finally {
    Atomics.sub(board, Place.loading, 1);
  }
  const bench = new Workbench(
    arena.at(benchAddress),
    new Models(arena.at(modelsAddress), spec, options),
    spec,
    options,
  );
  for (;;) {
    const round = Atomics.load(board, Place.round);
    if (Atomics.load(board, Place.tasks) < 0) break;
    const claimed = claimTasks(board, bench, thread, threads);
    if (claimed > 0) announce(board, Place.done, claimed, Place.waiting);
    awaitChange(board, Place.round, round, Place.sleepers, Infinity);
  }
}

help().catch((error) => postFailure(board, messageOf(error)));
