import { expect, test } from "vitest";
import { scratch } from "../../../test/support/command.js";
import { usableCores } from "./cores.js";

const V1 = "sys/fs/cgroup/cpu,cpuacct";

test.each([
  ["no control groups", {}, 64],
  ["no quota", { "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n" }, 64],
  ["a quota of 2.5", { "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "250000 100000\n" }, 2],
  ["a quota under one", { "proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "20000 100000\n" }, 1],
  [
    "a tighter parent",
    {
      "proc/self/cgroup": "0::/pod/app\n",
      "sys/fs/cgroup/pod/cpu.max": "300000 100000\n",
      "sys/fs/cgroup/pod/app/cpu.max": "800000 100000\n",
    },
    3,
  ],
  [
    "version 1, mounted at the container's own group",
    {
      "proc/self/cgroup": "5:cpuset:/docker/a\n4:cpu,cpuacct:/docker/a\n",
      [`${V1}/cpu.cfs_quota_us`]: "400000\n",
      [`${V1}/cpu.cfs_period_us`]: "100000\n",
    },
    4,
  ],
])("B20: of 64 cores, with %s", (_, files, expected) => {
  expect(usableCores(scratch(files), 64)).toBe(expected);
});
