import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { BaseSequencer } from "vitest/node";

const source = (path) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

const LEARNING = ["src/**/*.learning.test.ts", "test/{defaults,games,learning}.test.js"];

/** These start first and in this order, so that no core is left alone with a long file at the end. */
const LONGEST = [
  "test/defaults.test.js",
  "test/learning.test.js",
  "test/queue.test.js",
  "test/resume.test.js",
  "test/games.test.js",
  "test/windows.test.js",
  "test/package.test.js",
  "test/crossing.test.js",
  "test/playground.test.js",
  "test/queue-faults.test.js",
  "test/gymnasium.test.js",
];

/** Vitest's own order goes project by project, and knows no durations in a fresh clone. */
class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => {
      const index = LONGEST.indexOf(relative(this.ctx.config.root, moduleId).replaceAll("\\", "/"));
      return index < 0 ? LONGEST.length : index;
    };
    return (await super.sort(files)).sort((one, other) => rank(one) - rank(other));
  }
}

const project = (name, settings) => ({ extends: true, test: { name, ...settings } });

export default defineConfig({
  resolve: {
    alias: [
      { find: /^policygrad$/, replacement: source("node/index.ts") },
      { find: "policygrad/envs", replacement: source("catalog/index.ts") },
      { find: "policygrad/runtime", replacement: source("runtime.ts") },
    ],
  },
  test: {
    projects: [
      project("unit", {
        include: ["src/**/*.test.ts"],
        exclude: ["src/**/*.{learning,e2e}.test.ts"],
        setupFiles: ["test/support/setup-one-thread.js"],
        // Loading the library afresh for each file would take longer than the tests do.
        isolate: false,
      }),
      project("learning", { include: LEARNING, setupFiles: ["test/support/setup-one-thread.js"] }),
      project("e2e", { include: ["src/**/*.e2e.test.ts", "test/**/*.test.js"], exclude: LEARNING }),
    ],
    setupFiles: ["test/support/setup.js"],
    sequence: { sequencer: LongestFirst },
    maxWorkers: "100%",
    // No test is timed: these limits only end one that hangs.
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
});
