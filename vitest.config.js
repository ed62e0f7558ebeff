import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

const source = (path) => fileURLToPath(new URL(`src/${path}`, import.meta.url));

export default defineConfig({
  resolve: {
    alias: [
      { find: /^policygrad$/, replacement: source("node/index.ts") },
      { find: "policygrad/envs", replacement: source("catalog/index.ts") },
      { find: "policygrad/runtime", replacement: source("runtime.ts") },
    ],
  },
  test: {
    include: ["src/**/*.test.ts", "test/*.test.js"],
    setupFiles: ["test/support/setup.js"],
    maxWorkers: "100%",
    // No test is timed: these limits only end one that hangs.
    testTimeout: 180_000,
    hookTimeout: 300_000,
  },
});
