import { messageOf } from "../../base/errors.js";

const tasks = new Set<() => void>();

/**
 * Runs `task` if the process exits first, as `process.exit` skips every `finally`. The latest task runs first.
 * Returns a function that cancels it, and says whether it was still registered.
 */
export function atExit(task: () => void): () => boolean {
  // All tasks share one listener, since Node warns of a leak when there are more than ten.
  if (tasks.size === 0) process.on("exit", runTasks);
  tasks.add(task);
  return () => {
    const registered = tasks.delete(task);
    if (tasks.size === 0) process.off("exit", runTasks);
    return registered;
  };
}

function runTasks(): void {
  for (const task of [...tasks].reverse()) {
    try {
      task();
    } catch (error) {
      console.error(`error: ${messageOf(error)}`);
    }
  }
}
