import { existsSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, posix } from "node:path";

/**
 * How many threads can run at once. Node 20 counts the host's cores, also in a container that may use only a few, so
 * this takes the tightest CPU quota of the process's control group and its ancestors. Tests give another `root`.
 */
export function usableCores(root = "/", cores = availableParallelism()): number {
  const read = (...path: string[]): string => {
    const file = join(root, ...path);
    return existsSync(file) ? readFileSync(file, "utf8") : "";
  };
  // A line is ID:CONTROLLERS:PATH. Version 2 of control groups lists no controllers.
  for (const [, controllers, own] of read("proc/self/cgroup").matchAll(/^\d+:((?:.*,)?cpu(?:,.*)?|):(\/.*)$/gm)) {
    for (let group = own, below = ""; group !== below; [group, below] = [posix.dirname(group), group]) {
      const setting = (name: string): string => read("sys/fs/cgroup", controllers, group, name);
      // The quota is "max" or −1 where there is none.
      const [quota, period] = controllers
        ? [setting("cpu.cfs_quota_us"), setting("cpu.cfs_period_us")].map(Number)
        : setting("cpu.max").split(" ").map(Number);
      if (quota > 0 && period > 0) cores = Math.min(cores, Math.max(1, Math.floor(quota / period)));
    }
  }
  return cores;
}
