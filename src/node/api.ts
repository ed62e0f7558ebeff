// Everything that `policygrad` exports in Node. The named exports replace the browser's functions of the same names.
export * from "../index.js";
export type { EnvLocation } from "./envs/env-source.js";
export { evaluate, loadEnv, play, resume, startWorker, sweep, train } from "./library.js";
export { reportComparison, reportRuns } from "./pages/report.js";
export type { RecordedResult } from "./runs/recorded.js";
export type { ResumeRequest } from "./runs/resumed.js";
export type { SweepRequest, SweepResult } from "./sweeps/sweep.js";
