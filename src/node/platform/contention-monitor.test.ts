import { expect, test, vi } from "vitest";
import { ContentionMonitor } from "./contention-monitor.js";

test("workers pause for longer and longer while the process gets one core, and not while it gets two", () => {
  const pausesWith = (cores) => {
    const [monitor, pauses] = [new ContentionMonitor(), []];
    for (let now = 1; now <= 600; now++) {
      vi.spyOn(process, "cpuUsage").mockReturnValue({ user: 1000 * cores * now, system: 0 });
      pauses.push(monitor.record(now - 1, now));
    }
    vi.restoreAllMocks();
    return pauses.filter(Boolean);
  };
  expect([pausesWith(1), pausesWith(2)]).toEqual([[100, 400, 1600, 4000], []]);
});
