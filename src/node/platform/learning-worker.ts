// A worker of the thread pool. It runs tasks until the pool closes.
import { type MessagePort, parentPort, workerData } from "node:worker_threads";
import { messageOf } from "../../base/errors.js";
import { type Accelerator, joinArena } from "../../kernels/backends.js";
import { loadAccelerator } from "./accelerators.js";
import { addAndNotify, Control, claimTasks, postError, waitForChange } from "./control-block.js";
import { TaskReader } from "./task-channel.js";
import type { WorkerData } from "./thread-pool.js";

const { control, channel, index, threads, kernels, memory, accelerator } = workerData as WorkerData;
const isClosed = (): boolean => Atomics.load(control, Control.taskCount) < 0;

async function work(): Promise<void> {
  // After the pool has closed, the memory may belong to another run. Before that, the count makes `close` wait for this thread.
  Atomics.add(control, Control.started, 1);
  if (isClosed()) return;
  const thread = { index, arena: await joinArena(kernels, memory, loadUnlessClosed()) };
  const reader = new TaskReader(channel, parentPort as MessagePort);
  const run = (taskIndex: number): void => {
    const { task, args } = reader.read();
    task(args, taskIndex, thread);
  };
  for (;;) {
    const generation = Atomics.load(control, Control.generation);
    if (isClosed()) return;
    const claimed = claimTasks(control, index, threads, run);
    if (claimed > 0) addAndNotify(control, Control.done, claimed, Control.sleepingMain);
    waitForChange(control, Control.generation, generation, Control.sleepingWorkers, Infinity);
  }
}

function loadUnlessClosed(): Accelerator | undefined {
  Atomics.add(control, Control.loading, 1);
  try {
    return accelerator && !isClosed() ? loadAccelerator(accelerator) : undefined;
  } finally {
    Atomics.sub(control, Control.loading, 1);
  }
}

work().catch((error) => postError(control, messageOf(error)));
