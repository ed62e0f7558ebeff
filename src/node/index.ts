// `policygrad` in Node: the library, with threads, a BLAS, run folders, and environments from files and Gymnasium.
import * as ownPackage from "./index.js";
import { provideOwnPackage } from "./modules/own-package.js";
import { installNode } from "./platform/install.js";

installNode();
provideOwnPackage(async () => ownPackage);

export * from "../index.js";
export type { EnvLocation } from "./envs/env-source.js";
export { evaluate, loadEnv, play, resume, startWorker, sweep, train } from "./library.js";
export { reportComparison, reportRuns } from "./pages/report.js";
export type { RecordedResult } from "./runs/recorded.js";
export type { ResumeRequest } from "./runs/resumed.js";
export type { SweepRequest, SweepResult } from "./sweeps/sweep.js";
